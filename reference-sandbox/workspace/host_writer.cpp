#include "reference-sandbox/workspace/host_writer.h"

#include <sys/xattr.h>

#include <cerrno>
#include <cstdio>

#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/workspace/repository.h"

namespace workspace {

using Other = Change::Other;
namespace {

/// From another file system, what is replaced has to be copied in order to keep it.
constexpr uint64_t kMostCopiedForUndo = common::kGiB;

/// Equal if a rename can cross between the two.
std::array<uint64_t, 3> mount_of(int directory) {
  struct statx status{};
  common::check(::statx(directory, "", AT_EMPTY_PATH, STATX_MNT_ID, &status), "examine it");
  return {status.stx_mnt_id, status.stx_dev_major, status.stx_dev_minor};
}

/// As if the workspace's owner had written it in place.
Owner owner_for(const Target& target) {
  if (target.was.exists()) {
    return target.was.owner;
  }
  struct stat parent{};
  common::check(::fstat(target.place.directory, &parent), "examine it");
  return ::geteuid() == 0
             ? Owner{parent.st_uid, parent.st_gid}
             : Owner{::geteuid(), (parent.st_mode & S_ISGID) != 0 ? parent.st_gid : ::getegid()};
}

void remove_overlay_marks(const Place& place) {
  const auto path =
      common::concat("/proc/self/fd/", std::to_string(place.directory), "/", place.name);
  std::array<char, 512> names{};
  const ssize_t size = ::llistxattr(path.c_str(), names.data(), names.size());
  for (const auto& name : common::split({names.data(), std::max<size_t>(size + 1, 1) - 1}, '\0')) {
    if (name.starts_with("user.overlay.")) {
      ::lremovexattr(path.c_str(), name.c_str());
    }
  }
}

bool is_untouched(const Place& place, const Entry& was) {
  return place.look().stamp() == was.stamp() && !is_open_for_writing(place);
}

/// Afterwards `staged` has what the target had, except where the file system cannot swap names.
bool swap_in(const Place& staged, const Target& target) {
  const auto rename = [&](unsigned flags) {
    return ::renameat2(staged.directory, staged.name.c_str(), target.place.directory,
                       target.place.name.c_str(), flags);
  };
  if (rename(RENAME_EXCHANGE) != 0) {
    if (errno == ENOENT || (errno == EINVAL && !is_untouched(target.place, target.was))) {
      return false;
    }
    common::check(errno == EINVAL ? rename(0) : -1, "replace it");
    return true;
  }
  if (is_untouched(staged, target.was)) {
    return true;
  }
  common::check(rename(RENAME_EXCHANGE), "put it back");
  return false;
}

/// Removes an entry in the end, unless it has been moved or is to stay.
struct Litter {
  Place place;
  bool stays = false;

  ~Litter() {
    if (!stays) {
      ::unlinkat(place.directory, place.name.c_str(), 0);
    }
  }
};

}  // namespace

HostWriter::HostWriter(Session& session) : session_(session) {
  for (const Change& change : session.changes()) {
    if (change.state == Change::State::Applied) {
      own_[change.path] = change.host;
    }
  }
  remove_tree(session.kept(session.changes().size()));  // Staged, but never noted.
}

bool HostWriter::is_own(const std::string& path, const Stamp& host) const {
  const auto found = own_.find(path);
  return found != own_.end() && found->second == host;
}

Time HostWriter::hosts_last_change(const Entry& host) const {
  const auto found = linked_.find(host.inode);
  return found != linked_.end() && found->second.stamp() == host.stamp() ? found->second.changed
                                                                         : host.changed;
}

void HostWriter::note_other_names(const Entry& was) {
  if (was.links > 1 && !was.is_directory()) {
    linked_[was.inode] = was;
  }
}

Change HostWriter::change_of(const Target& target, const Stamp& after) const {
  const Entry& was = target.was;
  return {.path = target.path,
          .other = is_own(target.path, was) ? Other::Own
                   : !was.exists()          ? Other::Nothing
                   : was.is_directory()     ? Other::Directory
                                            : Other::Kept,
          .directory_mode = was.is_directory() ? was.mode : 0,
          .host = after,
          .detail = std::to_string(was.size)};
}

bool HostWriter::record(const Change& change, const auto& step) {
  const size_t number = session_.add(change);
  bool taken = false;
  try {
    taken = step();
  } catch (const common::Error&) {
    session_.drop(number);
    throw;
  }
  if (!taken) {
    session_.drop(number);
  } else if (change.state == Change::State::Applied) {
    own_[change.path] = change.host;
  }
  return taken;
}

bool HostWriter::is_near(const Target& target) {
  return mount_of(target.place.directory) == mount_of(session_.fd());
}

Entry HostWriter::stage(const Source& source, const Place& place, const Owner& owner) {
  const bool serves_as_it_is = source.is_final && !source.text && source.entry.owner == owner &&
                               (source.entry.mode & (S_ISUID | S_ISGID)) == 0;
  if (serves_as_it_is && ::linkat(source.place.directory, source.place.name.c_str(),
                                  place.directory, place.name.c_str(), 0) == 0) {
    remove_overlay_marks(place);
    return source.entry;
  }
  return make_copy(source, place, owner);
}

void HostWriter::keep_copy(const Target& target, Change& change) {
  if (change.other != Other::Kept) {
    return;
  }
  if (copied_bytes_ + target.was.size > kMostCopiedForUndo) {
    change.other = Other::Lost;
    return;
  }
  copied_bytes_ += target.was.size;
  make_copy({target.place, target.was}, session_.room_for(session_.changes().size()));
}

std::optional<Stamp> HostWriter::put(const Target& target, const Source& source) {
  if (target.was.exists() && !is_untouched(target.place, target.was)) {
    return std::nullopt;
  }
  note_other_names(target.was);
  const bool near = is_near(target);
  Change change = change_of(target, {});
  Litter kept{session_.room_for(session_.changes().size())};
  Litter beside{near ? Place{} : Place{target.place.directory, ".sandcell-" + session_.id()}};
  if (!near) {
    keep_copy(target, change);
    ::unlinkat(beside.place.directory, beside.place.name.c_str(), 0);
  }
  const Place& staged = near ? kept.place : beside.place;
  change.host = near ? stage(source, staged, owner_for(target)).stamp()
                     : make_copy_unseen(source, staged, owner_for(target)).stamp();
  change.staged = staged_in(staged, target.path);
  if (!record(change, [&] {
        return target.was.exists() ? swap_in(staged, target) : rename_to_new(staged, target.place);
      })) {
    return std::nullopt;
  }
  kept.stays = change.other == Other::Kept;
  return change.host;
}

bool HostWriter::remove(const Target& target) {
  const Place& place = target.place;
  Change change = change_of(target, {});
  if (target.was.is_directory()) {
    return names_in(place.open_directory().get()).empty() && record(change, [&] {
             return ::unlinkat(place.directory, place.name.c_str(), AT_REMOVEDIR) == 0;
           });
  }
  if (!is_untouched(place, target.was)) {
    return false;
  }
  note_other_names(target.was);
  const bool near = is_near(target);
  Litter kept{session_.room_for(session_.changes().size())};
  Litter beside{near ? Place{} : Place{place.directory, ".sandcell-" + session_.id()}};
  if (!near) {
    keep_copy(target, change);
  }
  const Place& away = near ? kept.place : beside.place;
  const bool removed = record(change, [&] {
    // If it cannot go back, the host has a later version still.
    return rename_to_new(place, away) &&
           (is_untouched(away, target.was) || !rename_to_new(away, place));
  });
  kept.stays = removed && change.other == Other::Kept;
  return removed;
}

void HostWriter::put_directory(const Target& target, mode_t mode) {
  const Place& place = target.place;
  mode &= kCarriedMode;
  record(change_of(target, {.mode = S_IFDIR | mode}), [&] {
    if (!target.was.exists() && ::mkdirat(place.directory, place.name.c_str(), mode) != 0) {
      common::check(errno == EEXIST ? 0 : -1, "create it");
      return false;
    }
    const auto directory = place.open_directory();
    struct stat status{};
    common::check(::fstat(directory.get(), &status), "open it");
    if (const Owner owner = owner_for(target); ::geteuid() == 0) {
      std::ignore = ::fchown(directory.get(), owner.user, owner.group);
    }
    if ((status.st_mode & kCarriedMode) != mode) {
      common::check(::fchmod(directory.get(), mode | (status.st_mode & S_ISGID)),
                    "change its mode");
    }
    return true;
  });
}

bool HostWriter::put_tree(const Target& target, const Source& source) {
  if (!is_near(target) || source.entry.owner != owner_for(target)) {
    return false;
  }
  Change change = change_of(target, source.entry);
  change.whole_since = precise_time();
  const bool moved = record(change, [&] { return rename_to_new(source.place, target.place); });
  if (moved) {
    remove_overlay_marks(target.place);
  }
  return moved;
}

void HostWriter::hold(const Target& target, const Source& version, Reason reason,
                      std::string detail) {
  const Entry& entry = version.entry;
  const Change change{.state = Change::State::Held,
                      .path = target.path,
                      .other = !entry.exists()                             ? Other::Nothing
                               : entry.is_directory() && !version.is_final ? Other::Directory
                                                                           : Other::Kept,
                      .directory_mode = entry.is_directory() ? entry.mode : 0,
                      .host = target.was.stamp(),
                      .staged = staged_in(target.place, target.path),
                      .reason = reason,
                      .detail = std::move(detail)};
  if (change.other != Other::Kept) {
    session_.add(change);
    return;
  }
  Litter kept{session_.room_for(session_.changes().size())};
  if (!entry.is_directory()) {
    stage(version, kept.place, entry.owner);
  }
  kept.stays = record(
      change, [&] { return !entry.is_directory() || rename_to_new(version.place, kept.place); });
}

}  // namespace workspace
