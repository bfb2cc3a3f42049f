#include "reference-sandbox/audit/file_changes.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/audit/sha256.h"
#include "reference-sandbox/audit/text_change.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/workspace/changes.h"

namespace audit {
namespace {

constexpr uint64_t kLargestKeptFile = 64 * common::kKiB;
/// Opening a file costs about as much as reading this.
constexpr uint64_t kCostOfOpening = 8 * common::kKiB;
constexpr uint64_t kKeptBefore = 4 * common::kMiB;
constexpr uint64_t kKeptAfter = 32 * common::kMiB;
constexpr uint64_t kLargestDigestedFile = 256 * common::kMiB;
constexpr uint64_t kMostDigested = 2 * common::kGiB;

bool lies_in_any(const std::set<std::string>& directories, std::string path) {
  for (size_t end = path.size(); end != std::string::npos; end = path.rfind('/')) {
    path.resize(end);
    if (directories.contains(path)) {
      return true;
    }
  }
  return directories.contains("");
}

const char* file_type_name(mode_t mode) {
  return S_ISREG(mode) ? "file" : S_ISDIR(mode) ? "directory" : S_ISLNK(mode) ? "link" : "special";
}

std::string permissions_of(mode_t mode) {
  std::array<char, 8> text{};
  std::snprintf(text.data(), text.size(), "%04o", mode & 07777U);
  return text.data();
}

/// Bytes that may still be read.
struct Room {
  uint64_t to_keep;
  uint64_t to_digest = kMostDigested;
};

void read_contents(const workspace::Place& found, FileState& entry, Room& room) {
  const auto size = static_cast<uint64_t>(entry.size);
  if (S_ISLNK(entry.mode)) {
    entry.contents = found.read(0);
  }
  const bool keep = size <= kLargestKeptFile && size + kCostOfOpening <= room.to_keep;
  const bool digest = entry.times_may_lie && size <= std::min(kLargestDigestedFile, room.to_digest);
  const auto file =
      S_ISREG(entry.mode) && (keep || digest) ? found.open_file() : common::UniqueFd();
  if (file && keep) {
    room.to_keep -= size + kCostOfOpening;
    entry.contents = common::read_up_to(file.get(), size);
  } else if (file) {
    room.to_digest -= size;
    Sha256 sum;
    for (uint64_t done = 0; done < size; done += kLargestKeptFile) {
      sum.add(common::read_up_to(file.get(), kLargestKeptFile));
    }
    entry.digest = sum.finish();
  }
}

/// Nothing if the two are the same.
std::optional<nlohmann::json> file_record(const std::string& path, FileState* old, FileState* now,
                                          const Redactor* redactor) {
  for (FileState* state : {old, now}) {
    if (state != nullptr && S_ISREG(state->mode) && state->contents) {
      state->digest = sha256_of(*state->contents);
    }
  }
  if (old != nullptr && now != nullptr && old->mode == now->mode &&
      (old->digest ? old->digest == now->digest
                   : old->contents && old->contents == now->contents)) {
    return std::nullopt;
  }
  nlohmann::json record = {{"kind", "file"},
                           {"path", path},
                           {"change", now == nullptr   ? "removed"
                                      : old != nullptr ? "changed"
                                                       : "made"}};
  for (const auto& [name, entry] : {std::pair{"before", old}, {"after", now}}) {
    if (entry == nullptr) {
      continue;
    }
    auto& state = record[name];
    state = {{"type", file_type_name(entry->mode)}, {"mode", permissions_of(entry->mode)}};
    if (S_ISREG(entry->mode)) {
      state["size"] = entry->size;
      state["sha256"] = entry->digest ? nlohmann::json(*entry->digest) : nlohmann::json();
    } else if (entry->contents) {
      state["target"] = *entry->contents;
    }
  }
  const auto is_kept = [](const FileState* entry) {
    return S_ISREG(entry->mode) && entry->contents;
  };
  if (redactor != nullptr && now != nullptr && is_kept(now) && (old == nullptr || is_kept(old))) {
    add_text_change(record, old != nullptr ? *old->contents : "", *now->contents, *redactor);
  }
  return record;
}

std::optional<FileState> state_of(const workspace::Version& version, Room& room) {
  if (!version.entry.exists() && !version.is_lost) {
    return std::nullopt;
  }
  FileState state{.mode = version.is_lost ? S_IFREG : version.entry.mode,
                  .size = static_cast<off_t>(version.entry.size),
                  .times_may_lie = true};
  read_contents(version.place, state, room);
  return state;
}

}  // namespace

void report_workspace(const workspace::Session& session, const Redactor* redactor,
                      const Report& report) {
  using workspace::Change;
  auto changes = workspace::applied_changes(session);
  std::ranges::copy_if(session.held(), std::back_inserter(changes), [](const Change& change) {
    return change.reason != workspace::Reason::Displaced;  // That version is the host's.
  });
  std::ranges::stable_partition(changes, [](const Change& change) {
    return change.state == Change::State::Held ? change.host.exists()
                                               : change.other != Change::Other::Nothing;
  });
  Room room{kKeptAfter};
  for (const Change& change : changes) {
    const bool is_held = change.state == Change::State::Held;
    const bool is_secret = is_held && change.reason == workspace::Reason::Hidden;
    const auto on_each = [&](const std::string& path, const auto& before, const auto& after) {
      auto old = is_secret ? std::nullopt : state_of(before, room);
      auto now = state_of(after, room);
      if (auto record =
              old || now ? file_record(workspace::shown_path(session, path), old ? &*old : nullptr,
                                       now ? &*now : nullptr, is_secret ? nullptr : redactor)
                         : std::nullopt) {
        if (is_held) {
          (*record)["held"] = common::name_of(change.reason);
        }
        report(std::move(*record));
      }
    };
    try {
      workspace::compare(session, change, on_each);
    } catch (const common::SystemError&) {
      report({{"kind", "file"},
              {"path", workspace::shown_path(session, change.path)},
              {"change", "unknown"}});
    }
  }
  if (session.is_open()) {
    report({{"kind", "file"}, {"path", ""}, {"change", "unknown"}});
  }
}

void WatchedTree::walk(const std::function<void(const cell::TreeEntry&)>& visit,
                       std::set<std::string>& closed) {
  if (!only_name_.empty()) {
    struct stat status{};
    if (::fstatat(top_.get(), only_name_.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) {
      visit({top_.get(), only_name_, "", status});
    }
    return;
  }
  cell::walk_tree(top_.get(),
                  {.visit =
                       [&](const cell::TreeEntry& found) {
                         if (place_.skipped.contains(cell::child_of(place_.path, found.path))) {
                           return cell::WalkStep::SkipContents;
                         }
                         visit(found);
                         return cell::WalkStep::Continue;
                       },
                   .cannot_enter = [&](const std::string& path) { closed.insert(path); }});
}

WatchedTree::WatchedTree(Place place)
    : place_(std::move(place)), top_(cell::open_exactly(AT_FDCWD, place_.path)) {
  Room room{kKeptBefore};
  struct statfs system{};
  // There, a write through a mapping that was first read from leaves the times as they are.
  const bool in_memory = ::fstatfs(top_.get(), &system) == 0 && system.f_type == TMPFS_MAGIC;
  if (!S_ISDIR(cell::status_of(top_.get()).st_mode)) {
    only_name_ = place_.path.substr(place_.path.rfind('/') + 1);
    top_ = cell::open_exactly(AT_FDCWD, cell::parent_of(place_.path));
  }
  const time_t same_tick = std::time(nullptr) - 2;
  walk(
      [&](const cell::TreeEntry& found) {
        const struct stat& status = found.status;
        FileState entry{status.st_mode, status.st_ino, status.st_size, status.st_ctim};
        entry.times_may_lie = in_memory || status.st_ctim.tv_sec >= same_tick;
        read_contents({found.parent, found.name}, entry, room);
        before_.emplace(found.path, std::move(entry));
      },
      closed_before_);
}

// The time of the last change of status gives a file away: no process can set that.
void WatchedTree::look_again() {
  after_.clear();
  removed_.clear();
  closed_after_.clear();
  Room room{kKeptAfter};
  std::unordered_set<const FileState*> seen;
  walk(
      [&](const cell::TreeEntry& found) {
        const struct stat& status = found.status;
        if (const auto known = before_.find(found.path); known != before_.end()) {
          const FileState& old = **seen.insert(&known->second).first;
          const bool looks_the_same = old.inode == status.st_ino && old.size == status.st_size &&
                                      old.changed.tv_sec == status.st_ctim.tv_sec &&
                                      old.changed.tv_nsec == status.st_ctim.tv_nsec;
          const bool must_compare = old.times_may_lie && (old.contents || old.digest);
          if (old.mode == status.st_mode &&
              (S_ISDIR(old.mode) || (looks_the_same && !must_compare))) {
            return;
          }
        }
        FileState entry{status.st_mode, status.st_ino, status.st_size, status.st_ctim};
        entry.times_may_lie = true;
        read_contents({found.parent, found.name}, entry, room);
        after_.emplace(found.path, std::move(entry));
      },
      closed_after_);
  for (const auto& [path, entry] : before_) {
    if (!seen.contains(&entry) && !lies_in_any(closed_after_, path)) {
      removed_.insert(path);
    }
  }
}

void WatchedTree::report_changes(const Redactor* redactor, const Report& report) {
  for (const auto& path : closed_after_) {
    report({{"kind", "file"}, {"path", place_.prefix + path}, {"change", "unknown"}});
  }
  std::vector<std::pair<bool, std::string>> paths;
  paths.reserve(removed_.size() + after_.size());
  for (const auto& path : removed_) {
    paths.emplace_back(false, path);
  }
  for (const auto& [path, entry] : after_) {
    paths.emplace_back(!before_.contains(path), path);
  }
  std::ranges::sort(paths);
  for (const auto& [is_new, path] : paths) {
    const auto find = [&wanted = path](Entries& entries) {
      const auto found = entries.find(wanted);
      return found == entries.end() ? nullptr : &found->second;
    };
    if (auto record = file_record(place_.prefix + path, find(before_), find(after_), redactor)) {
      if (is_new && lies_in_any(closed_before_, path)) {
        (*record)["change"] = "unknown";
      }
      report(std::move(*record));
    }
  }
}

}  // namespace audit
