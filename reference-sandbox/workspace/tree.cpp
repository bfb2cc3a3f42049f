#include "reference-sandbox/workspace/tree.h"

#include <sys/xattr.h>

#include <cerrno>

#include "reference-sandbox/cell/paths.h"

namespace workspace {
namespace {

constexpr const char* kOpaqueMark = "user.overlay.opaque";

}  // namespace

bool is_in_place(const Tree& tree) {
  const auto there = cell::try_open_exactly(AT_FDCWD, tree.top);
  return there && cell::status_of(there.get()).st_ino == cell::status_of(tree.host.get()).st_ino;
}

std::optional<std::string> path_in_overlay(const Tree& tree, const std::string& path) {
  if (tree.is_copy || !path.starts_with(tree.top + "/")) {
    return std::nullopt;
  }
  return "." + path.substr(tree.top.size());
}

bool has_number_of(int shown, int real) {
  // The overlay puts the layer's number into the top bits.
  return static_cast<uint32_t>(cell::status_of(shown).st_ino ^ cell::status_of(real).st_ino) == 0;
}

bool is_opaque(int directory) {
  char value = 0;
  return ::fgetxattr(directory, kOpaqueMark, &value, 1) == 1 && value == 'y';
}

void make_opaque(int directory) {
  common::check(::fsetxattr(directory, kOpaqueMark, "y", 1, 0), "mark it");
}

void mark_as_copied(int directory) {
  common::check(::fsetxattr(directory, "user.overlay.origin", "", 0, 0), "mark it");
}

bool can_be_opaque(int directory) {
  return ::fgetxattr(directory, kOpaqueMark, nullptr, 0) >= 0 || errno == ENODATA;
}

}  // namespace workspace
