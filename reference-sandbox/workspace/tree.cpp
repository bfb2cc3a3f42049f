#include "reference-sandbox/workspace/tree.h"

#include <sys/xattr.h>

#include <cerrno>

namespace workspace {
namespace {

constexpr const char* kOpaqueMark = "user.overlay.opaque";

}  // namespace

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
