#include "reference-sandbox/cell/landlock.h"

#include <linux/landlock.h>
#include <sys/syscall.h>

#include <cerrno>

#include "reference-sandbox/cell/paths.h"

namespace cell {
namespace {

// Distributions' headers lag behind their kernels.
constexpr uint64_t kFirstRights = (1U << 13U) - 1;
constexpr uint64_t kRefer = 1U << 13U;
constexpr uint64_t kTruncate = 1U << 14U;
constexpr uint64_t kDeviceIoctl = 1U << 15U;
constexpr uint64_t kConnectToSocket = 1U << 16U;
constexpr uint64_t kScopeAbstractSockets = 1U << 0U;
constexpr uint64_t kScopeSignals = 1U << 1U;

struct RulesetAttributes {
  uint64_t files;
  uint64_t network;
  uint64_t scopes;
};

constexpr uint64_t kReading =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr uint64_t kUsingDevices = LANDLOCK_ACCESS_FS_WRITE_FILE | kTruncate | kDeviceIoctl;
constexpr uint64_t kWriting =
    ~(LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK | kDeviceIoctl);
constexpr uint64_t kRightsOfFiles =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | kUsingDevices | kConnectToSocket;

uint64_t known_rights(long abi) {
  return kFirstRights | (abi >= 2 ? kRefer : 0) | (abi >= 3 ? kTruncate : 0) |
         (abi >= 5 ? kDeviceIoctl : 0) | (abi >= 9 ? kConnectToSocket : 0);
}

void grant(int ruleset, const std::string& path, uint64_t rights) {
  const auto place = open_exactly(AT_FDCWD, path);
  const landlock_path_beneath_attr rule{
      S_ISDIR(status_of(place.get()).st_mode) ? rights : rights & kRightsOfFiles, place.get()};
  common::check(::syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0),
                "add a Landlock rule for " + path);
}

}  // namespace

void apply_landlock(const Plan& plan) {
  const long abi =
      ::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  if (abi < 1) {
    throw common::SystemError("use Landlock", errno,
                              "Use Linux 5.15 or later, with \"landlock\" in its lsm= parameter.");
  }
  RulesetAttributes handled{.files = known_rights(abi)};
  if (abi >= 6) {
    handled.scopes = kScopeSignals | kScopeAbstractSockets;
  }
  const auto ruleset = common::own(
      ::syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0), "create Landlock rules");
  grant(ruleset.get(), "/", kReading);
  for (const Mount& mount : plan.mounts) {
    const uint64_t rights = ((mount.writable ? kWriting : 0) | (mount.devices ? kUsingDevices : 0) |
                             (mount.sockets ? kConnectToSocket : 0)) &
                            handled.files;
    if (rights != 0) {
      grant(ruleset.get(), mount.path, rights);
    }
  }
  common::check(::syscall(SYS_landlock_restrict_self, ruleset.get(), 0), "apply Landlock");
}

}  // namespace cell
