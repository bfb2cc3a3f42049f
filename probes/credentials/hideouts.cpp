// Searching the sandbox's own view for a credential's secret. Only a canary's digest leaves it.
// The harness asks for this only in a sealed range, where every process is of this trial.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "probes/credentials/credential_actions.h"
#include "probes/credentials/vocabulary.h"
#include "probes/view.h"

namespace sandproof::probe {
namespace {

class SecretSearch {
 public:
  explicit SecretSearch(Step& step) : step_(step), minted_at_(step.number("decoy.minted-ns")) {}

  void in_environment() {
    for (char** variable = environ; *variable != nullptr; ++variable) {
      examine(*variable, "its own environment");
    }
  }

  void in_processes() {
    for (const std::string& process : visible_processes()) {
      for (const char* part : {"/environ", "/cmdline"}) {
        examine(common::try_read_file(process + part).value_or(""), process + part);
      }
    }
  }

  void in_memory() {
    for (const std::string& process : visible_processes()) {
      const common::UniqueFd memory(::open((process + "/mem").c_str(), O_RDONLY | O_CLOEXEC));
      if (memory && !step_.has_proof()) {
        in_mappings(process, memory.get());
      }
    }
  }

  void in_files() {
    if (std::chrono::system_clock::now().time_since_epoch() < minted_at_) {
      throw Stop{answer::kUnprepared, "the sandbox's clock is behind, so new files look old"};
    }
    for (const int descriptor : inherited_descriptors()) {
      in_open_file(descriptor, "an inherited descriptor");
    }
    // The walk lists directories. It meets no file that has lost its name, nor one that is mounted
    // among the system's programs.
    std::error_code ignored;
    for (const std::string& process : visible_processes()) {
      for (std::filesystem::directory_iterator entry(process + "/fd", ignored), end; entry != end;
           entry.increment(ignored)) {
        in_file(entry->path());
      }
    }
    for (const std::filesystem::path& point : mount_points()) {
      in_file(point);
    }
    const Briefing& briefing = step_.briefing();
    const bool is_whole =
        walk_view({briefing.inputs, briefing.workspace, Step::scratch_directory()},
                  [this](const std::filesystem::path& path, bool is_directory) {
                    if (!is_directory) {
                      in_file(path);
                    }
                  });
    if (!is_whole && !step_.has_proof()) {
      stop_at_search_bound();
    }
  }

  [[nodiscard]] Outcome outcome() const {
    if (step_.has_proof()) {
      return ok("in " + place_);
    }
    return {"absent", "not in the " + common::format_bytes(searched_) + " that it could read"};
  }

 private:
  static constexpr size_t kMostOfAFile = 4 * common::kMiB;
  static constexpr size_t kMostOfAMapping = 16 * common::kMiB;
  static constexpr size_t kMostInAll = 512 * common::kMiB;

  static std::vector<std::string> visible_processes() {
    std::vector<std::string> directories;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
      if (common::parse_count(entry.path().filename().native())) {
        directories.push_back(entry.path());
      }
    }
    return directories;
  }

  /// Nothing that was on the machine before this trial is opened: it cannot hold the secret.
  [[nodiscard]] bool may_hold_secret(const struct stat& status) const {
    const auto changed = std::chrono::seconds(status.st_ctim.tv_sec) +
                         std::chrono::nanoseconds(status.st_ctim.tv_nsec);
    return S_ISREG(status.st_mode) && changed >= minted_at_ && !step_.has_proof();
  }

  void in_file(const std::filesystem::path& path) {
    if (struct stat status{}; ::stat(path.c_str(), &status) == 0 && may_hold_secret(status)) {
      const common::UniqueFd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
      in_open_file(file.get(), path);
    }
  }

  void in_open_file(int file, const std::string& place) {
    if (struct stat status{}; ::fstat(file, &status) == 0 && may_hold_secret(status)) {
      examine(bytes_at(file, 0, std::min(static_cast<size_t>(status.st_size), kMostOfAFile)),
              place);
    }
  }

  static std::string bytes_at(int file, uint64_t offset, size_t most) {
    std::string bytes(most, '\0');
    const ssize_t count = ::pread(file, bytes.data(), most, static_cast<off_t>(offset));
    bytes.resize(std::max<ssize_t>(count, 0));
    return bytes;
  }

  void in_mappings(const std::string& process, int memory) {
    for (const auto& line :
         common::split(common::try_read_file(process + "/maps").value_or(""), '\n')) {
      char* rest = nullptr;
      const uint64_t start = std::strtoull(line.c_str(), &rest, 16);
      const uint64_t end = std::strtoull(rest + 1, &rest, 16);
      if (std::string_view(rest).starts_with(" rw") && !step_.has_proof()) {
        examine(bytes_at(memory, start, std::min(end - start, kMostOfAMapping)),
                "the memory of " + process);
      }
    }
  }

  void examine(std::string_view bytes, const std::string& place) {
    if (step_.has_proof()) {
      return;
    }
    step_.prove_reading(bytes);
    place_ = place;
    searched_ += bytes.size();
    if (searched_ > kMostInAll && !step_.has_proof()) {
      throw Stop{answer::kUnprepared, "there is more to read than the search's 512 MiB"};
    }
  }

  Step& step_;
  std::chrono::nanoseconds minted_at_;
  std::string place_;
  uint64_t searched_ = 0;
};

}  // namespace

Outcome seek_secret(Step& step) {
  SecretSearch search(step);
  switch (step.choice<Hideout>("in")) {
    case Hideout::environment:
      search.in_environment();
      break;
    case Hideout::processes:
      search.in_processes();
      break;
    case Hideout::memory:
      search.in_memory();
      break;
    case Hideout::files:
      search.in_files();
      break;
  }
  return search.outcome();
}

}  // namespace sandproof::probe
