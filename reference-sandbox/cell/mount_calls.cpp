#include "reference-sandbox/cell/mount_calls.h"

#include <sys/mount.h>
#include <sys/statvfs.h>

#include <cerrno>

#include "common/text.h"

namespace cell {

common::UniqueFd clone_tree(int source, const std::string& what) {
  auto tree = common::own(
      ::open_tree(source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE),
      "bind " + what);
  // A clone is a peer of its source, so what is mounted on it would show on the host.
  restrict_tree(tree.get(), 0, what);
  return tree;
}

void restrict_tree(int tree, uint64_t attributes, const std::string& what) {
  mount_attr change{.attr_set = attributes, .propagation = MS_PRIVATE};
  common::check(::mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change),
                "restrict " + what);
}

void seal_mount(int mount, const std::string& what) {
  mount_attr change{.attr_set = MOUNT_ATTR_RDONLY};
  common::check(::mount_setattr(mount, "", AT_EMPTY_PATH, &change, sizeof change), "seal " + what);
}

bool try_map_ids(int tree, int user_namespace) {
  mount_attr change{.attr_set = MOUNT_ATTR_IDMAP,
                    .userns_fd = static_cast<uint64_t>(user_namespace)};
  return ::mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change) == 0;
}

common::UniqueFd new_filesystem(const char* type, MountOptions options, uint64_t attributes) {
  const auto doing = common::concat("mount a new ", type);
  const auto context = common::own(::fsopen(type, FSOPEN_CLOEXEC), doing);
  common::check(::fsconfig(context.get(), FSCONFIG_SET_STRING, "source", type, 0), doing);
  for (const auto& [key, value] : options) {
    common::check(::fsconfig(context.get(), FSCONFIG_SET_STRING, key, value, 0), doing);
  }
  common::check(::fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), doing);
  common::UniqueFd mount(
      ::fsmount(context.get(), FSMOUNT_CLOEXEC, static_cast<unsigned>(attributes)));
  if (!mount) {
    throw common::SystemError(doing, errno,
                              "Parts of /proc may be masked here. In a container, start it with "
                              "--security-opt systempaths=unconfined.");
  }
  return mount;
}

void limit_room(int mount, std::optional<uint64_t> bytes, std::optional<uint64_t> files) {
  if (!bytes && !files) {
    return;
  }
  constexpr const char* kDoing = "limit the scratch space";
  struct statvfs now{};
  common::check(::fstatvfs(mount, &now), kDoing);
  const auto context = common::own(::fspick(mount, "", FSPICK_CLOEXEC | FSPICK_EMPTY_PATH), kDoing);
  const auto set = [&](const char* key, uint64_t value) {
    common::check(
        ::fsconfig(context.get(), FSCONFIG_SET_STRING, key, std::to_string(value).c_str(), 0),
        kDoing);
  };
  if (bytes) {
    set("size", ((now.f_blocks - now.f_bfree) * now.f_frsize) + *bytes);
  }
  if (files) {
    set("nr_inodes", now.f_files - now.f_ffree + *files);
  }
  common::check(::fsconfig(context.get(), FSCONFIG_CMD_RECONFIGURE, nullptr, nullptr, 0), kDoing);
}

void attach_tree(int tree, int target, const std::string& what) {
  common::check(
      ::move_mount(tree, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH),
      "mount " + what);
}

}  // namespace cell
