#include "reference-sandbox/workspace/obstacles.h"

#include <dirent.h>

#include <deque>

#include "reference-sandbox/cell/paths.h"

namespace workspace {
namespace {

constexpr size_t kOwnersSampled = 24;

/// Reads no more of a huge directory than is asked for. Stops when `visit` returns false.
void for_each_entry(int directory, const auto& visit) {
  alignas(dirent64) std::array<char, 1024> buffer;
  for (ssize_t size = 0; (size = ::getdents64(directory, buffer.data(), buffer.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer.at(at));
      at += entry->d_reclen;
      const std::string name = entry->d_name;
      if (name != "." && name != ".." && !visit(name, entry->d_type)) {
        return;
      }
    }
  }
}

/// An overlay in a user namespace cannot copy up what belongs to an id that is not mapped there.
bool is_foreign_and_writable(const Place& place, const Owner& own) {
  const Entry entry = place.look();
  return entry.exists() && !S_ISLNK(entry.mode) && entry.owner != own &&
         (entry.owner.user == own.user ||
          (::geteuid() != 0 && ::faccessat(place.directory, place.name.c_str(), W_OK, 0) == 0));
}

/// Looks only at the entries nearest to the top.
bool has_foreign_entries(int top) {
  const Owner own = ::geteuid() == 0 ? entry_of(top).owner : Owner{::geteuid(), ::getegid()};
  size_t seen = 0;
  bool is_found = false;
  for (std::deque<std::string> rest{"."}; !rest.empty() && seen < kOwnersSampled && !is_found;
       rest.pop_front()) {
    const auto directory = cell::try_open_exactly(top, rest.front() + "/.", O_RDONLY);
    for_each_entry(directory.get(), [&](const std::string& name, unsigned char type) {
      is_found = is_foreign_and_writable({directory.get(), name}, own);
      if (type == DT_DIR && is_searched(name)) {
        rest.push_back(cell::child_of(rest.front(), name));
      }
      return ++seen < kOwnersSampled && !is_found;
    });
  }
  return is_found;
}

}  // namespace

std::optional<std::string> obstacle_to_overlay(const Tree& tree, const Findings& found) {
  if (!can_be_opaque(tree.layer.get())) {
    return "the file system of $XDG_STATE_HOME has no extended attributes";
  }
  if (has_foreign_entries(tree.host.get())) {
    return "it has writable files of another owner or group";
  }
  if (!found.mount.empty()) {
    return "it holds the mount " + found.mount;
  }
  return std::nullopt;
}

}  // namespace workspace
