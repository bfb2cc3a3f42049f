// A sweep's work on a name that is a directory on at least one side.

#include <dirent.h>

#include <algorithm>

#include "common/text.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/workspace/rules.h"
#include "reference-sandbox/workspace/sweep.h"

namespace workspace {
namespace {

/// Build output with more entries waits for the end, and a proposal with more is held as one.
constexpr size_t kEntriesInBulk = 500;
constexpr size_t kLongestCarriedPath = 3500;

std::vector<cell::DirectoryEntry> layer_entries(int directory) {
  return cell::list_directory(directory).value_or(std::vector<cell::DirectoryEntry>{});
}

size_t count_below(int directory, const Agreement* agreed, size_t most, int depth = 0) {
  size_t count = 0;
  for (const auto& entry : layer_entries(directory)) {
    const Agreement* inner = nullptr;
    if (agreed != nullptr && agreed->children.contains(entry.name)) {
      inner = &agreed->children.at(entry.name);
    }
    if (++count < most && entry.type == DT_DIR && depth < kDeepestCarried &&
        (inner == nullptr || !inner->is_carried_last)) {
      count += count_below(Place{directory, entry.name}.open_directory().get(), inner, most - count,
                           depth + 1);
    }
  }
  return count;
}

bool is_bulk(const Place& place) {
  return count_below(place.open_directory().get(), nullptr, kEntriesInBulk) >= kEntriesInBulk;
}

}  // namespace

size_t Sweep::count_entries(const Tree& tree) {
  return count_below(tree.layer.get(), &tree.agreed, SIZE_MAX);
}

void Sweep::visit_directory(Spot& spot) {
  Level& level = spot.level;
  Agreement& agreed = spot.agreed;
  if (level.depth == kDeepestCarried || spot.path.size() > kLongestCarriedPath) {
    if (spot.cell.exists()) {
      hold(spot, Reason::Failed, "it is nested too deeply");
    }
    return;
  }
  if (is_put_off(spot) || move_whole(spot)) {
    return;
  }
  Level inner{.parent = &level,
              .name = spot.name,
              .path = spot.path,
              .agreed = agreed,
              .depth = level.depth + 1,
              .fresh = agreed.fresh.value_or(level.fresh),
              .shows_host = spot.shows_host(),
              .is_git_removed = level.is_git_removed,
              .reason = level.reason};
  if (!make_way(spot, inner)) {
    return;
  }
  if ((level.bars_git && is_git_marker(spot.name)) ||
      (spot.cell.is_directory() && role_of(spot) == GitRole::Runs)) {
    inner.reason = Reason::Runs;
  } else if (pass_ == Pass::Recovery && spot.cell.changed == 0 && level.layer) {
    inner.reason = inner.reason.value_or(Reason::Interrupted);
  }
  inner.is_opaque = !inner.layer || level.is_opaque || is_opaque(inner.layer.get());
  if (!inner.host || inner.shows_host || !agreed.host.is_directory()) {
    agreed.is_complete = true;
  }
  walk(inner);
  finish_directory(spot, inner);
}

bool Sweep::is_put_off(Spot& spot) const {
  Agreement& agreed = spot.agreed;
  if (pass_ != Pass::Live || !spot.cell.is_directory() || spot.level.git.is_inside() ||
      spot.name == ".git") {
    return false;
  }
  if (!agreed.is_build_output) {
    agreed.is_build_output =
        match_end(Rule::Packages, spot.name) != nullptr || is_ignored_directory(spot.path);
  }
  agreed.is_carried_last =
      agreed.is_carried_last || (*agreed.is_build_output && is_bulk(spot.in_layer()));
  return agreed.is_carried_last || waits_its_turn(spot);
}

/// At the end, a new directory with nothing to vet in it takes one rename.
bool Sweep::move_whole(Spot& spot) {
  if (!is_last() || !spot.cell.is_directory() || spot.host.exists() ||
      spot.agreed.host.is_directory() || spot.level.git.is_inside() ||
      (pass_ == Pass::Recovery && tree_.is_copy) || ends_like(spot.name, ".git")) {
    return false;
  }
  if (const auto given = given_.lower_bound(spot.path + "/");
      given != given_.end() && cell::is_within(given->first, spot.path)) {
    return false;
  }
  const auto reason = reason_to_hold(spot);
  const auto is_covered = [&](const std::string& path) { return cell::is_within(path, spot.path); };
  if ((reason && !is_bulk(spot.in_layer())) || parts_.guards.leads_to_guarded(spot.path) ||
      parts_.secrets.hides_below(spot.path) || std::ranges::any_of(tree_.covered, is_covered) ||
      !is_plain(spot.in_layer(), spot.path, spot.level.depth)) {
    return false;
  }
  if (reason) {
    hold(spot, *reason);
    return true;
  }
  need_host(spot.level);
  return parts_.writer.put_tree(spot.target(), {spot.in_layer(), spot.cell});
}

bool Sweep::is_plain(const Place& place, const std::string& path, int depth) {
  const auto directory = place.open_directory();
  const auto entries = cell::list_directory(directory.get());
  const auto is_plain_entry = [&](const cell::DirectoryEntry& entry) {
    const auto inner = cell::child_of(path, entry.name);
    if (ends_like(entry.name, "head") || ends_like(entry.name, ".git") ||
        match_end(Rule::Runs, inner) != nullptr) {
      return false;
    }
    return entry.type == DT_DIR   ? is_plain({directory.get(), entry.name}, inner, depth + 1)
           : entry.type == DT_LNK ? !parts_.guards.leads_to_guarded(inner)
                                  : entry.type == DT_REG;
  };
  if (not_plain_.contains(path) || !entries || depth == kDeepestCarried ||
      !std::ranges::all_of(*entries, is_plain_entry)) {
    not_plain_.insert(path);
    return false;
  }
  return true;
}

/// Deals with a side that has something else than a directory, and opens the directories.
bool Sweep::make_way(Spot& spot, Level& inner) {
  if (spot.host.exists() && !spot.host.is_directory()) {
    Spot removal{spot.level, spot.name, spot.path, spot.agreed, {.is_whiteout = true}, spot.host};
    removal.cell.changed = spot.cell.changed;
    inner.reason = spot.host_has_changed() ? Reason::Conflict : reason_to_hold(removal);
    if (!inner.reason) {
      keep_hosts_if_crossed(removal);
      inner.reason = parts_.writer.remove(spot.target()) ? inner.reason : Reason::Conflict;
    }
    if (!inner.reason) {
      spot.host = {};
      spot.agreed.host = {};
    } else if (inner.reason != Reason::Conflict) {
      hold(removal, *inner.reason);
    }
  } else if (spot.cell.exists() && !spot.cell.is_directory() && !spot.cell_has_changed()) {
    keep_cells_if_crossed(spot);
    if (is_last() || !remove_from_view(tree_, in_cell(spot))) {
      return false;
    }
    spot.cell = spot.in_layer().look();
    spot.agreed.cell = {};
  }
  if (spot.host.is_directory()) {
    inner.host = cell::try_open_exactly(spot.level.host.get(), spot.name, O_PATH | O_DIRECTORY);
    common::check(inner.host.get(), "open it");
  }
  if (spot.cell.is_directory()) {
    inner.layer = spot.in_layer().open_directory();
    common::check(inner.layer.get(), "open it");
  }
  return true;
}

void Sweep::finish_directory(Spot& spot, Level& inner) {
  Agreement& agreed = spot.agreed;
  if (!inner.layer && agreed.cell.exists()) {
    remove_directory(spot, inner);
    return;
  }
  if (!inner.layer) {  // The host has made it.
    if (is_last() || inner.shows_host) {
      return;
    }
    view_of(inner);
  }
  if (!inner.host && agreed.host.is_directory()) {  // The host has removed it.
    if (!is_last() && remove_from_view(tree_, in_cell(spot))) {
      agreed = {.is_known = true};
    }
    return;
  }
  if (!inner.host) {
    if (is_from_host(spot)) {
      return;
    }
    const auto reason = inner.reason ? inner.reason : reason_to_hold(spot);
    // Applying what is held in it would make it, but only with the usual mode.
    const bool needs_own_change = inner.holds_some
                                      ? (spot.cell.mode & kCarriedMode) != kUsualDirectoryMode &&
                                            (reason == Reason::Review || reason == Reason::Runs)
                                      : reason == Reason::Review;
    if (reason && needs_own_change && is_last()) {
      parts_.writer.hold(spot.target(), {spot.in_layer(), spot.cell}, *reason);
    } else if (!reason) {
      need_host(inner);
    }
    return;
  }
  carry_mode(spot, inner);
}

/// The cell has removed it, and may have put a file in its place.
void Sweep::remove_directory(Spot& spot, Level& inner) {
  Spot removal{spot.level, spot.name, spot.path, spot.agreed, {.is_whiteout = true}, spot.host};
  removal.cell.changed = spot.cell.changed;
  const bool was_seen = spot.agreed.host.is_directory();
  auto reason = inner.reason ? inner.reason : reason_to_hold(removal);
  if (was_seen && !reason && parts_.writer.remove(spot.target())) {
    spot.host = {};
    spot.agreed = {.is_known = true};
    visit_file(spot);
    return;
  }
  if (was_seen && (inner.holds_some || (reason && reason != Reason::Interrupted))) {
    hold(removal, reason.value_or(Reason::Runs));
  }
  if (spot.cell.exists()) {
    hold(spot, was_seen ? reason.value_or(Reason::Conflict) : Reason::Conflict);
  }
}

void Sweep::carry_mode(Spot& spot, Level& inner) {
  Agreement& agreed = spot.agreed;
  const Entry cell = entry_of(inner.layer.get());
  spot.host = entry_of(inner.host.get());
  spot.cell = cell;
  if (cell.mode != spot.host.mode) {
    if (cell.stamp() == agreed.cell || spot.host_has_changed() ||
        (pass_ == Pass::Recovery && cell.changed < launched_)) {
      if (is_last()) {
        return;
      }
      common::check(::fchmod(view_of(inner), spot.host.mode & kCarriedMode), "change its mode");
      spot.cell.mode = spot.host.mode;
    } else if (const auto reason = reason_to_hold(spot)) {
      if (is_last()) {
        parts_.writer.hold(spot.target(), {spot.in_layer(), cell}, *reason);
      }
      return;
    } else {
      parts_.writer.put_directory(spot.target(), cell.mode);
    }
  }
  agreed.cell = agreed.host = spot.cell.stamp();
}

/// In the cell, `git worktree prune` takes a work tree that it cannot see for one that is gone.
bool Sweep::is_anothers_work_tree(const Level& level) const {
  const auto text = Place{level.host.get(), "gitdir"}.read(kLongestCarriedPath);
  const cell::Route route = cell::trace_path(common::trim(text), level.path);
  return route.error == 0 && !text.empty() && !cell::is_within(route.end, tree_.scope);
}

}  // namespace workspace
