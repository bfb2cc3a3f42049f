#include "reference-sandbox/cell/host_id.h"

#include "reference-sandbox/cell/identity.h"

namespace cell {
namespace {

struct IdRange {
  uid_t first;
  uid_t count;
};

// Gaps in systemd's allocation of ids. The second serves containers, which have only 65,536.
constexpr std::array kIdRanges = {IdRange{0x70000000, 0x400000}, IdRange{60706, 478}};

/// A directory takes only shared locks, so this takes one and then looks for a rival.
bool try_lease(int directory, uid_t id) {
  struct flock lock{.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = id, .l_len = 1};
  struct flock rival = lock;
  rival.l_type = F_WRLCK;
  common::check(::fcntl(directory, F_OFD_SETLK, &lock), "lease an id");
  common::check(::fcntl(directory, F_OFD_GETLK, &rival), "lease an id");
  if (rival.l_type == F_UNLCK) {
    return true;
  }
  lock.l_type = F_UNLCK;
  ::fcntl(directory, F_OFD_SETLK, &lock);
  return false;
}

}  // namespace

HostIdLease::HostIdLease(Plan& plan, const std::string& directory) {
  Identity& identity = plan.identity;
  if (!identity.privileged_launcher || identity.uid != kCellId) {
    return;
  }
  for (const auto [first, count] : kIdRanges) {
    if (!has_ids(first, count)) {
      continue;
    }
    locks_ = common::own(::open(directory.c_str(), O_RDONLY | O_CLOEXEC), "open " + directory);
    // Starting from the process id keeps launchers with different runtime directories apart too.
    for (uid_t tried = 0; tried < count; ++tried) {
      if (const uid_t id = first + ((::getpid() + tried) % count); try_lease(locks_.get(), id)) {
        identity.host_id = id;
        return;
      }
    }
    throw common::Error("all " + std::to_string(count) + " ids for cells are in use",
                        "Wait for a cell to end; sandcell ps lists them.");
  }
}

}  // namespace cell
