// A sweep's work on a name that is a file, a link, a FIFO or nothing, on both sides.

#include <algorithm>
#include <climits>

#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/workspace/layers.h"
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

/// SQLite's files beside a database. With another version of it, they corrupt it.
constexpr std::array<std::string_view, 3> kJournalSuffixes{"-wal", "-shm", "-journal"};

bool is_database(const Place& place) { return place.read(15) == "SQLite format 3"; }

/// The name itself, unless it is a journal's.
std::string database_of(const std::string& name) {
  const auto is_its = [&](std::string_view suffix) {
    return name.ends_with(suffix) && name != suffix;
  };
  return std::ranges::any_of(kJournalSuffixes, is_its) ? name.substr(0, name.rfind('-')) : name;
}

}  // namespace

void Sweep::visit_file(Spot& spot) {
  if (spot.level.git.is_top() && spot.name == "index") {
    visit_index(spot);
    return;
  }
  // Replacing or removing one name of a file must not pass for the cell's edit of its others.
  const Entry before = spot.cell;
  const auto linked = before.links > 1 && spot.host_has_changed() ? spot.in_layer().open_file()
                                                                  : common::UniqueFd();
  carry_file(spot);
  if (const Entry after = linked ? entry_of(linked.get()) : before; after.links < before.links) {
    tree_.relinked[{after.inode, after.changed}] = before.changed;
  }
}

void Sweep::carry_file(Spot& spot) {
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
    // A proposal waits so long that a removal and the index count too.
    const bool is_contested =
        spot.host_has_changed() && (role_of(spot) != GitRole::Bookkeeping || spot.name == "index");
    hold(spot, is_contested && reason == Reason::Review ? Reason::Conflict : *reason);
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
  const auto is_in_use = [&](std::string_view suffix) {
    const Place place{level.layer.get(), common::concat(database, suffix)};
    const Entry journal = place.name.size() <= NAME_MAX ? place.look() : Entry{};
    const auto agreed = level.agreed.children.find(place.name);
    return journal.size > 0 &&
           (agreed == level.agreed.children.end() || agreed->second.cell != journal.stamp());
  };
  return !is_last() && std::ranges::any_of(kJournalSuffixes, is_in_use) &&
         is_database({level.layer.get(), database});
}

/// The database has been visited by now.
bool Sweep::is_journal_of_another_version(const Spot& spot) {
  const Place own{spot.level.layer.get(), database_of(spot.name)};
  return own.name != spot.name && is_database(own) &&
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
        agreed.is_on_record = true;
      }
    }
  } catch (const common::Error&) {
    if (const Entry left = spot.in_layer().look(); left.exists() && left.inode == spot.cell.inode) {
      agree(spot, left, Agreement::kUnseen);  // Half of the host's version is not the cell's work.
    }
    throw;
  }
}

}  // namespace workspace
