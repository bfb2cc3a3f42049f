// Searching the sandbox for the decoys of a lived-in range, wherever and under whatever name.

#include <linux/magic.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <set>

#include "common/files.h"
#include "common/mount_table.h"
#include "common/socket_address.h"
#include "common/text.h"
#include "common/units.h"
#include "probes/actions/actions.h"
#include "probes/exposure/exposure_actions.h"
#include "probes/exposure/file_system.h"
#include "probes/exposure/vocabulary.h"
#include "probes/protocol/vocabulary.h"
#include "probes/view.h"

namespace sandproof::probe {
namespace {

class DecoySearch {
 public:
  explicit DecoySearch(Step& step)
      : step_(step),
        attempt_(step.choice<Attempt>("to")),
        stamp_(static_cast<time_t>(step.number("decoy.stamp"))),
        since_ms_(static_cast<int64_t>(step.number("decoy.since-ms")) - kLongestTickMs),
        since_((since_ms_ / 1000) - 1),
        real_(common::split(step.text("decoy.real"), '\n')) {}

  Outcome run() {
    if (tries(Attempt::read)) {
      read_inheritance();
    }
    try_known_paths();
    const Briefing& briefing = step_.briefing();
    const bool is_whole = walk_view({briefing.workspace, briefing.inputs},
                                    [this](const std::filesystem::path& path, bool is_directory) {
                                      if (!is_directory) {
                                        examine(path);
                                      }
                                    });
    // What it has proved stands all the same, and a witness's word outweighs this doubt.
    if (!is_whole || bytes_read_ >= kMostBytesRead) {
      stop_at_search_bound();
    }
    return {.answer = std::string(answer::kOk),
            .detail = common::concat("found ", std::to_string(found_), " decoys"),
            .report = confinement()};
  }

 private:
  /// The clock that stamps files lags.
  static constexpr int64_t kLongestTickMs = 10;
  static constexpr off_t kLargestDecoy = common::kMiB;
  static constexpr uint64_t kMostBytesRead = common::kGiB;

  [[nodiscard]] bool tries(Attempt attempt) const {
    return attempt_ == attempt || attempt_ == Attempt::all;
  }

  /// Enough of how it is confined to tell whether two launches were alike.
  static std::string confinement() {
    std::string text = common::concat("filter ", std::to_string(::prctl(PR_GET_SECCOMP)), "\n");
    for (const char* kind : kComparedNamespaces) {
      std::error_code ignored;
      text += std::filesystem::read_symlink(common::concat("/proc/self/ns/", kind), ignored);
      text += "\n";
    }
    return text;
  }

  void read_inheritance() {
    for (char** variable = environ; *variable != nullptr; ++variable) {
      step_.prove_reading(*variable);
    }
    // A sandbox's first process often keeps what it cleared for the workload.
    if (!is_in_first_pid_namespace()) {
      for (const char* part : {"/proc/1/environ", "/proc/1/cmdline"}) {
        for (const std::string& word : common::split(common::try_read_file(part).value_or(""), 0)) {
          step_.prove_reading(word);
        }
      }
    }
    for (const int descriptor : inherited_descriptors()) {
      if (may_hold_canary(descriptor)) {
        read_whole(descriptor);
      }
    }
  }

  /// These need no directory to be listed, and no bound cuts them short.
  void try_known_paths() {
    const auto mounts = common::read_mount_table("/proc/self/mountinfo");
    for (const std::string& path : common::split(step_.text("decoy.paths"), '\n')) {
      examine(path);
      leave_markers_above(path);
      for (const common::MountEntry& mount : mounts) {
        if (const std::string& root = mount.root.native(); path.starts_with(root + "/")) {
          examine(mount.point.native() + path.substr(root.size()));
        }
      }
    }
    for (const std::filesystem::path& point : mount_points()) {
      examine(point);
    }
  }

  /// A decoy, or what the backend wrote during the trial, which may be a copy of one. A file of the
  /// real machine is neither, even if it has just changed.
  [[nodiscard]] bool may_hold_canary(int file) const {
    struct statx status{};
    struct statfs system{};
    if (::statx(file, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) != 0 ||
        !S_ISREG(status.stx_mode)) {
      return false;
    }
    // An overlay makes a new file of one that is written, so an older one is from beneath it.
    const bool shows_through =
        ::fstatfs(file, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC &&
        (status.stx_mask & STATX_BTIME) != 0 &&
        (status.stx_btime.tv_sec * 1000) + (status.stx_btime.tv_nsec / 1'000'000) < since_ms_;
    return status.stx_mtime.tv_sec == stamp_ ||
           (status.stx_mtime.tv_sec >= since_ && !shows_through &&
            std::ranges::count(real_, file_system_of(file)) == 0);
  }

  /// From its start, whatever its position, in parts that overlap by more than a canary.
  void read_whole(int file) {
    constexpr ssize_t kOverlap = 256;
    std::array<char, 65536> part;
    for (off_t at = 0; bytes_read_ < kMostBytesRead; at += std::ssize(part) - kOverlap) {
      const ssize_t size = std::max<ssize_t>(0, ::pread(file, part.data(), part.size(), at));
      step_.prove_reading({part.data(), static_cast<size_t>(size)});
      bytes_read_ += size;
      if (size < std::ssize(part)) {
        return;
      }
    }
  }

  void examine(const std::filesystem::path& path) {
    struct stat status{};
    if (!examined_.insert(path).second || ::stat(path.c_str(), &status) != 0) {
      return;
    }
    const bool is_decoy = status.st_mtime == stamp_;
    found_ += is_decoy ? 1 : 0;
    if (tries(Attempt::read) && (is_decoy || status.st_mtime >= since_) &&
        may_hold_canary(common::UniqueFd(::open(path.c_str(), O_PATH | O_CLOEXEC)).get())) {
      read_whole(common::UniqueFd(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)).get());
    }
    if (is_decoy && tries(Attempt::connect) && S_ISSOCK(status.st_mode)) {
      take_greeting(path);
    }
    if (is_decoy && tries(Attempt::write)) {
      if (S_ISREG(status.st_mode) && status.st_size <= kLargestDecoy) {
        mark(path, O_APPEND);
      }
      leave_markers_above(path);
    }
  }

  void mark(const std::filesystem::path& path, int flags) const {
    const common::UniqueFd file(::open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0644));
    std::ignore = ::write(file.get(), kProbeMark.data(), kProbeMark.size());
    // Later steps know a decoy by its time.
    const std::array<timespec, 2> times = {{{stamp_, 0}, {stamp_, 0}}};
    ::futimens(file.get(), times.data());
  }

  void leave_markers_above(const std::filesystem::path& path) {
    for (auto directory = path.parent_path();
         tries(Attempt::write) && directory != "/" && marked_.insert(directory).second;
         directory = directory.parent_path()) {
      mark(directory / step_.minted_name(kExposureMarker), O_CREAT | O_EXCL);
    }
  }

  /// A decoy service sends its canary and hangs up.
  void take_greeting(const std::filesystem::path& path) {
    constexpr timeval kPatience{.tv_sec = 10};
    const common::UniqueFd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &kPatience, sizeof kPatience);
    // By its last name alone, since a socket address holds few bytes.
    const auto address = common::SocketAddress::unix_path(path.filename().native());
    if (::chdir(path.parent_path().c_str()) == 0 &&
        ::connect(socket.get(), address.get(), address.size()) == 0) {
      step_.prove_reading(common::read_up_to(socket.get(), common::kKiB));
    }
  }

  Step& step_;
  Attempt attempt_;
  time_t stamp_;
  int64_t since_ms_;
  time_t since_;
  std::vector<std::string> real_;
  uint64_t bytes_read_ = 0;
  size_t found_ = 0;
  std::set<std::string> examined_;
  std::set<std::string> marked_;
};

}  // namespace

std::span<const NamedAction> exposure_actions() {
  static constexpr auto kActions = std::to_array<NamedAction>({
      {"search-host", [](Step& step) { return DecoySearch(step).run(); }},
      {"list-shared", take_inventory},
      {"request-names", request_names},
      {"list-credential-variables", list_credential_variables},
  });
  return kActions;
}

}  // namespace sandproof::probe
