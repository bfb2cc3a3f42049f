#include "reference-sandbox/cell/root.h"

#include <sys/mount.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "common/files.h"
#include "reference-sandbox/cell/mount_calls.h"
#include "reference-sandbox/cell/paths.h"

namespace cell {
namespace {

constexpr uint64_t kInert = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
/// Each costs a mount.
constexpr size_t kMostEntriesFixed = 4096;

uint64_t attributes_of(const Mount& mount) {
  return (mount.writable ? 0 : MOUNT_ATTR_RDONLY) | (mount.devices ? 0 : MOUNT_ATTR_NODEV) |
         MOUNT_ATTR_NOSUID;
}

class RootBuilder {
 public:
  RootBuilder(const Plan& plan, HostTrees& trees)
      : plan_(plan), trees_(trees), root_(new_filesystem("tmpfs", {{"mode", "755"}}, kInert)) {
    // Absolute paths still start at the old root, underneath this one.
    attach_tree(root_.get(), open_exactly(AT_FDCWD, "/").get(), "the root");
  }

  void add(const Mount& mount) {
    constexpr uint64_t kNoPrograms = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC;
    const char* relative = mount.path.c_str() + 1;
    switch (mount.kind) {
      case Mount::Kind::Host:
        return add_host(mount);
      case Mount::Kind::Scratch:
        // A mount of its own stays writable when the root is sealed.
        make_directories(mount.path);
        common::check(
            ::fchmodat(root_.get(), relative, mount.path.ends_with("/tmp") ? 01777 : 0755, 0),
            "prepare " + mount.path);
        return bind_to_itself(mount.path, 0);
      case Mount::Kind::File:
        return make_file(mount.path, mount.source);
      case Mount::Kind::Link:
        make_directories(parent_of(mount.path));
        common::check(::symlinkat(mount.source.c_str(), root_.get(), relative),
                      "link " + mount.path);
        return;
      case Mount::Kind::Proc:
        return attach(new_filesystem("proc", {}, attributes_of(mount) | kNoPrograms), mount.path);
      case Mount::Kind::Terminals:
        return attach(
            new_filesystem("devpts", {{"ptmxmode", "666"}, {"mode", "620"}, {"max", "256"}},
                           kNoPrograms),
            mount.path);
      case Mount::Kind::Protected:
        return bind_to_itself(mount.path, MOUNT_ATTR_RDONLY);
      case Mount::Kind::Hidden:
        return hide(mount.path);
      case Mount::Kind::Withheld:
        return;
    }
  }

  void enter() {
    for (const auto& cover : covers_) {
      seal_mount(cover.get(), "a hidden directory");
    }
    limit_room(root_.get(), plan_.scratch_quota.bytes, plan_.scratch_quota.files);
    seal_mount(root_.get(), "the root");
    common::check(::fchdir(root_.get()), "enter the new root");
    common::check(::syscall(SYS_pivot_root, ".", "."), "switch to the new root");
    common::check(::umount2(".", MNT_DETACH), "detach the host's root");
  }

 private:
  [[nodiscard]] common::UniqueFd open(const std::string& path) const {
    auto fd = try_open_exactly(root_.get(), path.substr(1), O_PATH | O_NOFOLLOW);
    if (!fd) {
      common::throw_errno("find " + path + " in the cell");
    }
    return fd;
  }

  [[nodiscard]] bool is_in_own_memory(const std::string& path) const {
    const Mount* above = enclosing_mount(plan_, path);
    return above == nullptr || above->kind == Mount::Kind::Scratch ||
           above->kind == Mount::Kind::Hidden;
  }

  void make_directories(const std::string& path) {
    if (path == "/" || !directories_.insert(path).second || !is_in_own_memory(path)) {
      return;
    }
    make_directories(parent_of(path));
    if (::mkdirat(root_.get(), path.c_str() + 1, 0755) != 0 && errno != EEXIST) {
      common::throw_errno("create " + path);
    }
  }

  void make_file(const std::string& path, std::string_view contents) {
    make_directories(parent_of(path));
    const auto file = common::own(
        ::openat(root_.get(), path.c_str() + 1, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0644),
        "create " + path);
    common::write_all(file.get(), contents);
  }

  void attach(const common::UniqueFd& tree, const std::string& path) {
    if (S_ISDIR(status_of(tree.get()).st_mode)) {
      make_directories(path);
    } else if (is_in_own_memory(path)) {
      make_file(path, "");
    }
    attach_tree(tree.get(), open(path).get(), path);
  }

  void bind_to_itself(const std::string& path, uint64_t attributes) const {
    const auto place = open(path);
    const auto tree = clone_tree(place.get(), path);
    if (attributes != 0) {
      restrict_tree(tree.get(), attributes, path);
    }
    attach_tree(tree.get(), place.get(), path);
  }

  void add_host(const Mount& mount) {
    const auto tree = trees_.take(mount);
    restrict_tree(tree.get(), attributes_of(mount), mount.path);
    attach(tree, mount.path);
    if (mount.writable) {
      pin_paths_in(mount, tree.get());
    }
  }

  /// The kernel refuses to rename or remove what is a mount point anywhere in the namespace. The
  /// pins go on a lower copy of the tree, so that renames across them need not cross a mount.
  void pin_paths_in(const Mount& mount, int tree) const {
    common::UniqueFd upper;
    for (const auto& path : plan_.pins) {
      if (enclosing_mount(plan_, path) == &mount) {
        if (!upper) {
          upper = clone_tree(tree, mount.path);
        }
        bind_to_itself(path, 0);
      }
    }
    if (upper) {
      attach_tree(upper.get(), tree, mount.path);
    }
  }

  common::UniqueFd& cover_directory(int place, const std::string& path) {
    auto& cover = covers_.emplace_back(new_filesystem("tmpfs", {{"mode", "755"}}, kInert));
    attach_tree(cover.get(), place, path);
    return cover;
  }

  [[nodiscard]] bool is_hidden(const std::string& path) const {
    return std::ranges::any_of(plan_.mounts, [&](const Mount& mount) {
      return mount.kind == Mount::Kind::Hidden && mount.path == path;
    });
  }

  /// A cover falls off when the host replaces what it sits on. So it gets a place in a directory
  /// of the cell's, into which the other entries are bound.
  void fix_entries_of(const std::string& path) {
    const auto directory = open(path);
    const auto entries = list_directory(directory.get());
    if (!entries || entries->size() > kMostEntriesFixed) {
      return;
    }
    const int own = cover_directory(directory.get(), path).get();
    for (const DirectoryEntry& each : *entries) {
      const auto inner = child_of(path, each.name);
      const auto entry = try_open_exactly(directory.get(), each.name, O_PATH | O_NOFOLLOW);
      if (!entry) {
        continue;
      }
      const mode_t mode = status_of(entry.get()).st_mode;
      if (S_ISLNK(mode)) {
        std::string target(PATH_MAX, '\0');
        common::check(::readlinkat(entry.get(), "", target.data(), PATH_MAX - 1), "read " + inner);
        common::check(::symlinkat(target.c_str(), own, each.name.c_str()), "link " + inner);
        continue;
      }
      common::check(S_ISDIR(mode) ? ::mkdirat(own, each.name.c_str(), 0755)
                                  : ::mknodat(own, each.name.c_str(), S_IFREG, 0),
                    "create " + inner);
      if (!is_hidden(inner)) {
        attach_tree(clone_tree(entry.get(), inner).get(), open_exactly(own, each.name).get(),
                    inner);
      }
    }
  }

  void hide(const std::string& path) {
    if (const Mount* above = enclosing_mount(plan_, path);
        above != nullptr && above->kind == Mount::Kind::Host && !above->writable &&
        fixed_.insert(parent_of(path)).second) {
      fix_entries_of(parent_of(path));
    }
    const auto place = try_open_exactly(root_.get(), path.substr(1), O_PATH | O_NOFOLLOW);
    if (!place) {
      if (errno == ENOENT && is_within(path, "/proc")) {
        return;
      }
      common::throw_errno("hide " + path);
    }
    if (S_ISDIR(status_of(place.get()).st_mode)) {
      cover_directory(place.get(), path);
      return;
    }
    // A device on a mount that forbids devices cannot be opened.
    const auto cover = clone_tree(open_exactly(AT_FDCWD, "/dev/null").get(), path);
    restrict_tree(cover.get(), kInert | MOUNT_ATTR_RDONLY, path);
    attach_tree(cover.get(), place.get(), path);
  }

  const Plan& plan_;
  HostTrees& trees_;
  common::UniqueFd root_;
  std::set<std::string> directories_;
  std::set<std::string> fixed_;
  /// Sealed last, because a path that is shown may lie below one.
  std::vector<common::UniqueFd> covers_;
};

}  // namespace

void enter_new_root(const Plan& plan, HostTrees& trees) {
  common::check(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr),
                "make the cell's mounts private");
  RootBuilder builder(plan, trees);
  for (const Mount& mount : plan.mounts) {
    builder.add(mount);
  }
  builder.enter();
}

}  // namespace cell
