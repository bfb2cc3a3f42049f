// A sweep's work on a name that is a file, a link, a FIFO or nothing, on both sides.

#include <algorithm>
#include <climits>
#include <filesystem>

#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/workspace/layers.h"
#include "reference-sandbox/workspace/rules.h"
#include "reference-sandbox/workspace/sweep.h"

namespace workspace {
namespace {

/// A file that is younger may be half written, or about to be renamed.
constexpr Time kSettlingTime = 50 * kMillisecond;
/// A file that keeps changing is copied at no more than 20 MB a second.
constexpr Time kPauseForEachByte = 50;
constexpr uint64_t kLargestCopiedWhileOpen = 16 * common::kMiB;

/// A write in the same tick of the clock as the last one would leave the times as they are.
void await_next_tick(const Entry& entry) {
  for (int tries = 0; tries < 20 && entry.exists() && entry.changed >= file_time(); ++tries) {
    ::usleep(1000);
  }
}

bool contains_all_of(const Place& later, const Place& earlier) {
  return starts_with_contents(later, earlier) || same_contents(later, earlier);
}

/// Where a path leads from `base`, if it takes no detour and no link. It need not exist.
std::optional<std::string> plain_way(const std::string& base, const std::filesystem::path& named) {
  const std::string path = (base / named).lexically_normal();
  const bool is_plain = !named.empty() && named == named.lexically_normal() &&
                        !path.ends_with('/') && cell::trace_path(path).links.empty();
  return is_plain ? std::optional(path) : std::nullopt;
}

/// SQLite's files beside a database. With another version of it, they corrupt it.
constexpr std::array<std::string_view, 3> kJournalSuffixes{"-wal", "-shm", "-journal"};

/// The name itself, unless it is a journal's.
std::string database_of(const std::string& name) {
  const auto is_its = [&](std::string_view suffix) {
    return name.ends_with(suffix) && name != suffix;
  };
  return std::ranges::any_of(kJournalSuffixes, is_its) ? name.substr(0, name.rfind('-')) : name;
}

std::string keys_of(const Settings& settings) {
  std::vector<std::string> keys;
  for (const auto& [key, values] : settings) {
    keys.push_back(key);
  }
  return common::shorten(common::join(keys, ", "), 200);
}

}  // namespace

GitRole Sweep::role_of(const Spot& spot) const {
  const GitRole role = spot.level.git.role_of(
      spot.name, spot.cell.exists() || !spot.host.is_directory() ? spot.cell.mode : spot.host.mode);
  const bool is_vetted = role > GitRole::Transient;
  return is_vetted && !parts_.guards.guards_git() ? GitRole::Data : role;
}

void Sweep::visit_file(Spot& spot) {
  const bool cell_has_changed = spot.cell_has_changed();
  if (!spot.cell.exists() && !spot.host.exists()) {
    agree(spot, spot.cell, {});
    return;
  }
  if (!cell_has_changed && !spot.host_has_changed()) {
    spot.agreed.cell_changed = spot.cell.changed;
    return;
  }
  if (is_database_in_use(spot) || must_wait(spot, cell_has_changed)) {
    return;
  }
  if (role_of(spot) == GitRole::Config && spot.cell.exists() &&
      (cell_has_changed || spot.host.exists())) {
    visit_config(spot);
    return;
  }
  if (!cell_has_changed) {
    pull(spot);
    return;
  }
  const bool is_open = !is_last() && is_open_for_writing(spot.in_layer());
  const bool is_same = spot.cell.exists() && same_contents(spot.in_layer(), spot.on_host());
  const bool has_same_mode = ((spot.cell.mode ^ spot.host.mode) & kCarriedMode) == 0;
  if (is_same && has_same_mode &&
      (spot.cell.modified == spot.host.modified || spot.host_has_changed() ||
       !spot.cell.is_file())) {
    agree(spot, spot.cell, spot.host, is_open);
    return;
  }
  Source source{spot.in_layer(), spot.cell, std::nullopt, is_last()};
  auto reason = reason_to_hold(spot);
  if (!reason && !vet(spot, source)) {
    reason = Reason::Runs;
  }
  const bool is_conflict =
      spot.host_has_changed() && spot.host.exists() && role_of(spot) != GitRole::Bookkeeping;
  if (reason && is_same && has_same_mode) {
    agree(spot, spot.cell, spot.host, is_open);
  } else if (reason) {
    hold(spot, is_conflict && reason == Reason::Review ? Reason::Conflict : *reason);
  } else if (is_journal_of_another_version(spot)) {
    hold(spot, Reason::Conflict);
  } else if (is_conflict && !is_same && !cell_came_later(spot)) {
    resolve_conflict(spot, is_open);
  } else {
    push(spot, source, is_open);
  }
}

/// Even a reader on the host would rewrite a database that came with its journal.
bool Sweep::is_database_in_use(const Spot& spot) const {
  const Level& level = spot.level;
  const auto database = database_of(spot.name);
  return !is_last() && database.size() + kJournalSuffixes.back().size() <= NAME_MAX &&
         Place{level.layer.get(), database}.look().is_file() &&
         std::ranges::any_of(kJournalSuffixes, [&](std::string_view suffix) {
           const Place place{level.layer.get(), common::concat(database, suffix)};
           const Entry journal = place.look();
           const auto agreed = level.agreed.children.find(place.name);
           return journal.size > 0 &&
                  (agreed == level.agreed.children.end() || agreed->second.cell != journal.stamp());
         });
}

/// The database has been visited by now.
bool Sweep::is_journal_of_another_version(const Spot& spot) {
  const Place own{spot.level.layer.get(), database_of(spot.name)};
  return own.name != spot.name && own.look().is_file() &&
         !same_contents(own, {spot.level.host.get(), own.name});
}

bool Sweep::must_wait(Spot& spot, bool cell_has_changed) const {
  if (is_last()) {
    return false;
  }
  const Entry& changed = cell_has_changed ? spot.cell : spot.host;
  const Level& level = spot.level;
  if (level.git.is_inside() && !level.git.has_objects()) {
    // What came after the sweep began may name objects that it has passed.
    const auto lock = spot.name + ".lock";
    if ((changed.exists() && changed.changed >= began_ && pass_ == Pass::Live) ||
        Place{(cell_has_changed ? level.host : level.layer).get(), lock}.look().exists()) {
      return true;
    }
  } else if (pass_ == Pass::Live && changed.exists() && !level.git.is_inside()) {
    const Time pause = static_cast<Time>(std::min(changed.size, common::kGiB)) * kPauseForEachByte;
    if ((changed.changed > began_ - kSettlingTime &&
         !std::exchange(spot.agreed.has_waited, true)) ||
        began_ - spot.agreed.carried < pause || waits_its_turn(spot) ||
        (changed.size > kLargestCopiedWhileOpen && is_open_for_writing(spot.in_layer()))) {
      return true;
    }
  }
  await_next_tick(changed);
  return false;
}

void Sweep::agree(Spot& spot, const Entry& cell, const Stamp& host, bool is_open) {
  spot.agreed = {.is_known = true,
                 .cell = cell.stamp(),
                 .host = host,
                 .cell_changed = cell.changed,
                 .was_open = is_open,
                 .carried = spot.agreed.carried};
}

/// Whether the cell's copy was made after the host's change, and could show it. An overlay shows a
/// change in place at once, but a new file only after a refresh.
bool Sweep::cell_came_later(const Spot& spot) const {
  return spot.agreed.cell == Agreement::kUnseen && spot.cell.is_file() && !tree_.is_copy &&
         spot.host.changed <= spot.cell.born &&
         ((spot.host.changed < spot.cell.born && spot.host.born != 0 &&
           spot.host.born < std::min(spot.level.fresh, spot.agreed.fresh.value_or(0))) ||
          starts_with_contents(spot.in_layer(), spot.on_host()));
}

/// The host's version stays, and the cell gets it too.
void Sweep::resolve_conflict(Spot& spot, bool is_open) {
  if (is_last()) {
    hold(spot, Reason::Conflict);
  } else if (!is_open) {
    parts_.writer.hold(spot.target(), {spot.in_layer(), spot.cell}, Reason::Conflict);
    agree(spot, spot.cell, Agreement::kUnseen);
    spot.agreed.carried = 0;
    pull(spot);
  }
}

/// For the files that are harmless only with certain contents, which it reads into the source.
bool Sweep::vet(Spot& spot, Source& source) {
  const GitRole role = role_of(spot);
  const bool is_git_file = parts_.guards.guards_git() && ends_like(spot.name, ".git");
  if (!spot.cell.exists() ||
      (!is_git_file && role != GitRole::Steps && role != GitRole::CommonDirectory)) {
    return true;
  }
  const std::string& text = source.text.emplace(spot.in_layer().read(kLargestGitText));
  if (!spot.cell.is_file() || text.size() != spot.cell.size) {
    return false;
  }
  return is_git_file              ? admits_git_file(spot, text)
         : role == GitRole::Steps ? has_only_plain_steps(text)
                                  : text == "../..\n";
}

/// The work tree above `level` whose repository has that git directory in this part of its own.
std::optional<std::string> Sweep::owner_of(const Level& level, const std::string& git_directory,
                                           const char* part) {
  for (const Level* above = level.parent; above != nullptr; above = above->parent) {
    const auto repository = repository_at(above->path);
    if (repository && git_directory.starts_with(repository->common_directory + part)) {
      return above->path;
    }
  }
  return std::nullopt;
}

/// A `.git` file may name only a git directory whose changes are vetted, by a way that the cell
/// cannot redirect later: inside the repository of a directory above it.
bool Sweep::admits_git_file(Spot& spot, const std::string& text) {
  const Level& level = spot.level;
  const auto path = plain_way(level.path, git_file_target(text).value_or(""));
  if (!path || !(owner_of(level, *path, "/modules/") || owner_of(level, *path, "/worktrees/")) ||
      !has_git_markers(cell::try_open_exactly(AT_FDCWD, *path, O_PATH | O_DIRECTORY).get(), {})) {
    return false;
  }
  const Repository repository = repository_with(level.path, *path);
  const auto configured = configured_work_tree(repository);
  return (!configured || (configured->links.empty() && configured->end == level.path)) &&
         parts_.guards.admit(repository);
}

/// A submodule's `core.worktree` may be unset, or name an ordinary directory of its superproject.
bool Sweep::admits_work_tree(Spot& spot, const std::vector<std::string>& values) {
  const Level& level = spot.level;
  const auto owner = owner_of(level, level.path, "/modules/");
  if (!owner || spot.name != "config" || values.size() != 1) {
    return owner && values.empty();
  }
  const auto path = plain_way(level.path, values.front());
  Guards& guards = parts_.guards;
  if (!path || !path->starts_with(*owner + "/") || !cell::is_within(*path, tree_.scope) ||
      guards.covers(*path, tree_.top)) {
    return false;
  }
  for (auto each = *path; each != *owner; each = cell::parent_of(each)) {
    if (ends_like(each, ".git") ||
        has_git_markers(cell::try_open_exactly(AT_FDCWD, each, O_PATH | O_DIRECTORY).get(), {})) {
      return false;
    }
  }
  guards.bar_links_at(*path);
  return guards.admit(repository_with(*path, level.path));
}

/// Before the cell's change replaces a version of the host's that it may not have known.
void Sweep::keep_hosts_if_crossed(Spot& spot) {
  Agreement& agreed = spot.agreed;
  if (spot.host.size > 0 && (agreed.cell_crossed || spot.host_has_changed()) &&
      role_of(spot) != GitRole::Bookkeeping && !contains_all_of(spot.in_layer(), spot.on_host())) {
    parts_.writer.hold(spot.target(), {spot.on_host(), spot.host}, Reason::Displaced);
    // Once is enough, should the change have to wait.
    agreed.host = spot.host.stamp();
    agreed.cell_crossed = false;
    agreed.pulled = 0;
  }
}

/// The same for the host's change, and the cell's version.
void Sweep::keep_cells_if_crossed(Spot& spot) {
  Agreement& agreed = spot.agreed;
  if (spot.cell.size > 0 && agreed.host_crossed && role_of(spot) != GitRole::Bookkeeping &&
      !contains_all_of(spot.on_host(), spot.in_layer())) {
    parts_.writer.hold(spot.target(), {spot.in_layer(), spot.cell}, Reason::Conflict);
    agreed.host_crossed = false;
    agreed.carried = 0;
  }
}

void Sweep::push(Spot& spot, const Source& source, bool is_open) {
  HostWriter& writer = parts_.writer;
  keep_hosts_if_crossed(spot);
  std::optional<Stamp> result;
  if (spot.cell.exists()) {
    need_host(spot.level);
    result = writer.put(spot.target(), source);
  } else if (writer.remove(spot.target())) {
    result.emplace();
  }
  if (!result) {
    hold(spot, Reason::Conflict,
         is_last() && is_open_for_writing(spot.on_host()) ? "a program there has it open" : "");
    return;
  }
  const bool was_new = !spot.host.exists();
  made_on_host_ += was_new ? 1 : 0;
  agree(spot, spot.cell, *result, is_open);
  spot.agreed.carried = file_time();
  spot.host = {*result};
  // If the cell removed it just then, it left no mark, and the host's copy would show through.
  if (was_new && !is_last() && spot.in_layer().look().changed == 0 &&
      writer.remove(spot.target())) {
    spot.cell = spot.host = {};
    agree(spot, {}, {});
  }
}

void Sweep::pull(Spot& spot, std::optional<std::string> text) {
  if (spot.shows_host()) {
    return;
  }
  Agreement& agreed = spot.agreed;
  const GitRole role = role_of(spot);
  if (!text) {
    keep_cells_if_crossed(spot);
  }
  if (is_last()) {
    return;
  }
  if (!spot.host.exists()) {
    if (!spot.cell.exists() || remove_from_view(tree_, in_cell(spot))) {
      agree(spot, {}, {});
    }
    return;
  }
  const bool is_merged = text && text != spot.shown;
  text = is_merged ? text : spot.shown;
  const auto settings = text && role == GitRole::Config ? parse_settings(*text) : std::nullopt;
  const CellTarget target = in_cell(spot);
  try {
    if (const auto made = put_in_view(tree_, target,
                                      {.place = spot.on_host(),
                                       .entry = spot.host,
                                       .text = std::move(text),
                                       .keeps_time = !is_merged})) {
      agree(spot, *made, spot.host);
      agreed.carried = 0;
      agreed.pulled = tree_.launched == 0 ? 0 : file_time();
      agreed.settings = settings;
      if (tree_.launched != 0 && !is_merged) {
        parts_.session.note(given_line(spot.path, *made));
      }
    }
  } catch (const common::Error&) {
    if (const Entry left = spot.in_layer().look(); left.exists() && left.inode == spot.cell.inode) {
      agree(spot, left, Agreement::kUnseen);  // Half of the host's version is not the cell's work.
    }
    throw;
  }
}

/// Git's configuration is carried key by key, so that a harmless one need not wait for another.
void Sweep::visit_config(Spot& spot) {
  Agreement& agreed = spot.agreed;
  const auto host_text = spot.host.exists() ? spot.on_host().read(kLargestGitText + 1) : "";
  const auto own = parse_settings(spot.in_layer().read(kLargestGitText + 1));
  const auto shown = parse_settings(without_credentials(host_text));
  // Git never removes this key, so a file without it is no edit of the host's.
  constexpr const char* kFormat = "core.repositoryformatversion";
  if (!own || !shown || (spot.host.exists() && !spot.host.is_file()) ||
      (spot.cell_has_changed() && shown->contains(kFormat) && !own->contains(kFormat))) {
    if (spot.cell_has_changed() && !same_contents(spot.in_layer(), spot.on_host())) {
      hold(spot, Reason::Runs);
    }
    return;
  }
  if (!agreed.settings && !spot.host_has_changed()) {
    agreed.settings = shown;
  }
  const auto reason = reason_to_hold(spot);
  ConfigMerge merge =
      merge_settings(*shown, agreed.settings, *own, [&](const auto& key, const auto& values) {
        return key == "core.worktree" ? admits_work_tree(spot, values) : is_harmless(key, values);
      });
  std::erase_if(merge.held, [&, real = *parse_settings(host_text)](const auto& setting) {
    return real.contains(setting.first) && real.at(setting.first) == setting.second;
  });
  const bool needs_care = !merge.held.empty();
  if (reason) {
    merge.held.merge(merge.harmless);
  }
  const auto passed = with_settings(host_text, merge.harmless);
  const bool host_had_changed = spot.host_has_changed();
  Source source{spot.in_layer(), spot.host.exists() ? spot.host : spot.cell, passed};
  if (passed != host_text) {
    need_host(spot.level);
    const auto stamp = parts_.writer.put(spot.target(), source);
    if (!stamp) {
      hold(spot, Reason::Conflict);
      return;
    }
    spot.host = spot.on_host().look();
    static_cast<Stamp&>(spot.host) = *stamp;
  }
  if (is_last()) {
    if (!merge.held.empty()) {
      source.text = with_settings(passed, merge.held);
      parts_.writer.hold(spot.target(), source, needs_care ? Reason::Runs : *reason,
                         keys_of(merge.held));
    }
    return;
  }
  // The next changes count from the cell's settings, but for those that are held.
  Settings base = *own;
  const auto visible = without_credentials(passed);
  Settings hosts = *parse_settings(visible);
  for (const auto& [key, values] : merge.held) {
    base[key] = agreed.settings ? (*agreed.settings)[key] : std::vector<std::string>();
  }
  if (host_had_changed) {
    pull(spot, with_settings(visible, merge.held));
    if (spot.host_has_changed()) {
      agreed.settings = base;
      return;
    }
    for (const auto& [key, values] : merge.held) {
      hosts[key] = base[key];
    }
    base = hosts;
  } else {
    agree(spot, spot.cell, spot.host);
  }
  agreed.settings = base;
  agreed.was_open = !merge.held.empty();  // So that the last sweep comes back to it.
}

}  // namespace workspace
