#include "reference-sandbox/cell/loan.h"

#include <linux/openat2.h>
#include <sys/file.h>
#include <sys/syscall.h>

#include <cstdio>
#include <map>

#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/placeholder.h"
#include "reference-sandbox/cell/plan.h"

namespace cell {
namespace {

/// Works through descriptors, since another cell may be rearranging the tree meanwhile.
class OwnerChange {
 public:
  OwnerChange(uid_t from, uid_t to) : from_(from), to_(to) {}

  void apply(int file, int depth = 0) {
    constexpr int kDeepest = 256;
    const auto status = status_of(file);
    if (status.st_uid == from_ && may_change(status)) {
      const gid_t group = status.st_gid == from_ ? to_ : status.st_gid;
      common::check(::fchownat(file, "", to_, group, AT_EMPTY_PATH),
                    "change the owner of a writable file");
    }
    if (!S_ISDIR(status.st_mode) || depth == kDeepest) {
      return;
    }
    const open_how how{.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC, .resolve = RESOLVE_NO_XDEV};
    for (const auto& entry : list_directory(file).value_or(std::vector<DirectoryEntry>{})) {
      const common::UniqueFd child(
          static_cast<int>(::syscall(SYS_openat2, file, entry.name.c_str(), &how, sizeof how)));
      if (child) {
        apply(child.get(), depth + 1);
      }
    }
  }

 private:
  bool may_change(const struct stat& status) {
    if (to_ == 0 || S_ISDIR(status.st_mode)) {
      return true;
    }
    return (status.st_mode & (S_ISUID | S_ISGID)) == 0 &&
           (status.st_nlink == 1 || ++links_seen_[status.st_ino] == status.st_nlink);
  }

  uid_t from_;
  uid_t to_;
  std::map<ino_t, nlink_t> links_seen_;
};

}  // namespace

Loan::Loan(const std::string& path)
    : top_(open_exactly(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY)) {
  const uid_t owner = status_of(top_.get()).st_uid;
  if (owner != 0 && owner != kCellId) {
    throw common::Error("cannot make " + path +
                            " writable: it is not root's, and id-mapped mounts do not work there",
                        "Run sandcell as its owner.");
  }
  lock_shared(top_.get(), path);
  try {
    OwnerChange(0, kCellId).apply(top_.get());
  } catch (...) {
    give_back();
    throw;
  }
}

void Loan::call_in(const std::string& path) {
  const auto top = try_open_exactly(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (top && ::flock(top.get(), LOCK_EX | LOCK_NB) == 0) {
    OwnerChange(kCellId, 0).apply(top.get());
  }
}

Loan::~Loan() { give_back(); }

void Loan::give_back() noexcept {
  try {
    if (::flock(top_.get(), LOCK_EX | LOCK_NB) == 0) {
      OwnerChange(kCellId, 0).apply(top_.get());
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sandcell: %s\n", error.what());
  }
}

}  // namespace cell
