#include "reference-sandbox/workspace/view_writer.h"

#include <linux/securebits.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>

#include <cstdio>

#include "common/random.h"

namespace workspace {
namespace {

/// The same two directories, with a name that nobody uses.
CellTarget spare_name(const CellTarget& target) {
  const auto name = ".sandcell-" + common::random_hex(6);
  return {{target.layer.directory, name}, {target.view.directory, name}};
}

bool is_as_it_was(const Place& layer, const Entry& was) {
  return layer.look().stamp() == was.stamp() && !is_open_for_writing(layer);
}

/// With no second name to be seen, and under a lease that makes the cell wait to open it.
std::optional<Entry> rewrite(const CellTarget& target, const Source& source) {
  const bool is_possible = target.was.is_file() && target.was.links == 1 &&
                           source.entry.is_file() &&
                           (target.was.mode & S_IXUSR) == 0;  // It might be running.
  const auto file = is_possible ? target.layer.open_file(O_WRONLY) : common::UniqueFd();
  if (!file || !keep_others_out(file.get(), F_WRLCK) ||
      ::fcntl(file.get(), F_GETLEASE) != F_WRLCK ||
      entry_of(file.get()).stamp() != target.was.stamp() ||
      (!source.text && !source.place.open_file())) {
    return std::nullopt;
  }
  common::check(::ftruncate(file.get(), 0), "write it");
  fill_file(file.get(), source);
  // By way of the view, so that it reads the mode again and tells those who watch the file.
  struct stat status{};
  ::fstat(file.get(), &status);
  if (target.layer.look().inode == status.st_ino) {
    const std::array times{timespec{0, UTIME_OMIT}, status.st_mtim};
    ::utimensat(target.view.directory, target.view.name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
  }
  return entry_of(file.get());
}

}  // namespace

AsCell::AsCell(const Tree& tree) : has_switched_(tree.cell_id.has_value()) {
  if (has_switched_) {
    ::prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP);
    ::setfsgid(*tree.cell_id);
    ::setfsuid(*tree.cell_id);
  }
}

AsCell::~AsCell() {
  if (has_switched_) {
    ::setfsuid(::geteuid());
    ::setfsgid(::getegid());
    ::prctl(PR_SET_SECUREBITS, 0);
  }
}

std::optional<Entry> put_in_view(const Tree& tree, const CellTarget& target, const Source& source) {
  if (target.was.exists() && !is_as_it_was(target.layer, target.was)) {
    return std::nullopt;
  }
  if (auto rewritten = rewrite(target, source)) {
    return rewritten;
  }
  const AsCell as_cell(tree);
  const CellTarget spare = spare_name(target);
  make_copy(source, spare.view);
  Entry made = spare.layer.look();
  const auto swap = [&] {
    return ::renameat2(spare.view.directory, spare.view.name.c_str(), target.view.directory,
                       target.view.name.c_str(), RENAME_EXCHANGE) == 0;
  };
  bool is_placed = false;
  if (made.exists() && !target.was.exists()) {
    is_placed = rename_to_new(spare.view, target.view);
  } else if (made.exists() && swap()) {
    is_placed = is_as_it_was(spare.layer, target.was);
    if (!is_placed && !swap()) {
      return std::nullopt;  // The cell's version survives under the spare name.
    }
  }
  ::unlinkat(spare.view.directory, spare.view.name.c_str(), 0);
  // The rename has set the time that gives away an edit with the old size and date.
  made.changed = target.layer.look().changed;
  return is_placed ? std::optional(made) : std::nullopt;
}

bool remove_from_view(const Tree& tree, const CellTarget& target) {
  const AsCell as_cell(tree);
  if (target.was.is_directory()) {
    return ::unlinkat(target.view.directory, target.view.name.c_str(), AT_REMOVEDIR) == 0;
  }
  const CellTarget spare = spare_name(target);
  if (!is_as_it_was(target.layer, target.was) || !rename_to_new(target.view, spare.view)) {
    return false;
  }
  if (!is_as_it_was(spare.layer, target.was)) {
    rename_to_new(spare.view, target.view);
    return false;
  }
  return ::unlinkat(spare.view.directory, spare.view.name.c_str(), 0) == 0;
}

}  // namespace workspace
