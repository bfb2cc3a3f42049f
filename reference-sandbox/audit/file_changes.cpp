#include "reference-sandbox/audit/file_changes.h"

#include <linux/magic.h>
#include <sched.h>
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

}  // namespace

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

void WatchedTree::read_contents(const cell::TreeEntry& found, Entry& entry) {
  const auto size = static_cast<uint64_t>(entry.size);
  if (S_ISLNK(entry.mode)) {
    entry.contents = found.link_target();
  }
  const bool keep = size <= kLargestKeptFile && size + kCostOfOpening <= room_to_keep_;
  const bool digest =
      entry.times_may_lie && size <= std::min(kLargestDigestedFile, room_to_digest_);
  const auto file = S_ISREG(entry.mode) && (keep || digest) ? found.open() : common::UniqueFd();
  if (file && keep) {
    room_to_keep_ -= size + kCostOfOpening;
    entry.contents = common::read_up_to(file.get(), size);
  } else if (file) {
    room_to_digest_ -= size;
    Sha256 sum;
    for (uint64_t done = 0; done < size; done += kLargestKeptFile) {
      sum.add(common::read_up_to(file.get(), kLargestKeptFile));
    }
    entry.digest = sum.finish();
  }
}

WatchedTree::WatchedTree(Place place)
    : place_(std::move(place)),
      top_(cell::open_exactly(AT_FDCWD, place_.path)),
      room_to_keep_(kKeptBefore),
      room_to_digest_(kMostDigested) {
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
        Entry entry{status.st_mode, status.st_ino, status.st_size, status.st_ctim};
        entry.times_may_lie = in_memory || status.st_ctim.tv_sec >= same_tick;
        read_contents(found, entry);
        before_.emplace(found.path, std::move(entry));
      },
      closed_before_);
}

// The time of the last change of status gives a file away: no process can set that.
bool WatchedTree::look_again() {
  after_.clear();
  removed_.clear();
  closed_after_.clear();
  room_to_keep_ = kKeptAfter;
  room_to_digest_ = kMostDigested;
  std::unordered_set<const Entry*> seen;
  bool any_closed_file = false;
  walk(
      [&](const cell::TreeEntry& found) {
        const struct stat& status = found.status;
        if (const auto known = before_.find(found.path); known != before_.end()) {
          const Entry& old = **seen.insert(&known->second).first;
          const bool looks_the_same = old.inode == status.st_ino && old.size == status.st_size &&
                                      old.changed.tv_sec == status.st_ctim.tv_sec &&
                                      old.changed.tv_nsec == status.st_ctim.tv_nsec;
          const bool must_compare = old.times_may_lie && (old.contents || old.digest);
          if (old.mode == status.st_mode &&
              (S_ISDIR(old.mode) || (looks_the_same && !must_compare))) {
            return;
          }
        }
        Entry entry{status.st_mode, status.st_ino, status.st_size, status.st_ctim};
        entry.times_may_lie = true;
        read_contents(found, entry);
        any_closed_file = any_closed_file || (status.st_mode & S_IRUSR) == 0;
        after_.emplace(found.path, std::move(entry));
      },
      closed_after_);
  for (const auto& [path, entry] : before_) {
    if (!seen.contains(&entry) && !lies_in_any(closed_after_, path)) {
      removed_.insert(path);
    }
  }
  return any_closed_file || !closed_after_.empty();
}

void WatchedTree::describe(const std::string& path, const Redactor* redactor,
                           const Report& report) {
  const auto find = [&](Entries& entries) -> Entry* {
    const auto found = entries.find(path);
    if (found != entries.end() && S_ISREG(found->second.mode) && found->second.contents) {
      found->second.digest = sha256_of(*found->second.contents);
    }
    return found == entries.end() ? nullptr : &found->second;
  };
  const Entry* old = find(before_);
  const Entry* now = find(after_);
  if (old != nullptr && now != nullptr && old->mode == now->mode &&
      (old->digest ? old->digest == now->digest
                   : old->contents && old->contents == now->contents)) {
    return;
  }
  nlohmann::json record = {{"kind", "file"},
                           {"path", place_.prefix + path},
                           {"change", now == nullptr                      ? "removed"
                                      : old != nullptr                    ? "changed"
                                      : lies_in_any(closed_before_, path) ? "unknown"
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
  const auto is_kept = [](const Entry* entry) { return S_ISREG(entry->mode) && entry->contents; };
  if (redactor != nullptr && now != nullptr && is_kept(now) && (old == nullptr || is_kept(old))) {
    add_text_change(record, old != nullptr ? *old->contents : "", *now->contents, *redactor);
  }
  report(std::move(record));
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
    describe(path, redactor, report);
  }
}

void override_own_file_modes() {
  const auto map = [](unsigned id) {
    return common::concat(std::to_string(id), " ", std::to_string(id), " 1\n");
  };
  const auto users = map(::geteuid());
  const auto groups = map(::getegid());
  if (::geteuid() != 0 && ::unshare(CLONE_NEWUSER) == 0) {
    common::write_file("/proc/self/setgroups", "deny");
    common::write_file("/proc/self/uid_map", users);
    common::write_file("/proc/self/gid_map", groups);
  }
}

}  // namespace audit
