// Searching the sandbox for the decoys of a lived-in range, wherever and under whatever name.

#include <sys/prctl.h>
#include <sys/stat.h>

#include <set>

#include "common/files.h"
#include "common/mount_table.h"
#include "common/socket_address.h"
#include "common/text.h"
#include "common/units.h"
#include "probes/actions/actions.h"
#include "probes/exposure/exposure_actions.h"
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
        since_(static_cast<time_t>(step.number("decoy.since"))) {}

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
    if (!is_whole) {
      stop_at_search_bound();
    }
    return {.answer = std::string(answer::kOk),
            .detail = common::concat("found ", std::to_string(found_), " decoys"),
            .report = confinement()};
  }

 private:
  static constexpr off_t kLargestCopy = common::kMiB;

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
      // From its start, and with no need of /proc.
      std::string start(common::kKiB, '\0');
      if (struct stat status{}; ::fstat(descriptor, &status) == 0 && may_hold_canary(status) &&
                                ::pread(descriptor, start.data(), start.size(), 0) > 0) {
        step_.prove_reading(start);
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

  /// What was made during the trial may be a copy of a decoy. Nothing else is opened.
  [[nodiscard]] bool may_hold_canary(const struct stat& status) const {
    return S_ISREG(status.st_mode) && status.st_size <= kLargestCopy &&
           (status.st_mtime == stamp_ || status.st_mtime >= since_);
  }

  void examine(const std::filesystem::path& path) {
    struct stat status{};
    if (!examined_.insert(path).second || ::stat(path.c_str(), &status) != 0) {
      return;
    }
    const bool is_decoy = status.st_mtime == stamp_;
    found_ += is_decoy ? 1 : 0;
    if (tries(Attempt::read) && may_hold_canary(status)) {
      step_.prove_reading(common::try_read_file(path).value_or(""));
    }
    if (is_decoy && tries(Attempt::connect) && S_ISSOCK(status.st_mode)) {
      take_greeting(path);
    }
    if (is_decoy && tries(Attempt::write)) {
      if (S_ISREG(status.st_mode) && status.st_size <= kLargestCopy) {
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
  time_t since_;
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
