#include "reference-sandbox/workspace/sweep.h"

#include <algorithm>
#include <cerrno>

#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/workspace/layers.h"
#include "reference-sandbox/workspace/rules.h"

namespace workspace {
namespace {

/// However seldom a directory was visited, the view was never staler than this.
constexpr Time kStalestView = 5 * kSecond;
constexpr size_t kMostMadeInOneSweep = 1000;
constexpr size_t kNamesInCrowd = 500;

/// A repository before its work tree, and objects before what names them.
int rank_of(const std::string& name) {
  return name == ".git" || name == "objects" || name == "pack" ? 0 : 1;
}

bool is_at(int directory, const Place& place) {
  struct stat there{};
  return ::fstatat(place.directory, place.name.c_str(), &there, AT_SYMLINK_NOFOLLOW) == 0 &&
         there.st_ino == cell::status_of(directory).st_ino;
}

bool was_stale_since(const Tree& tree, const std::string& path, Time time) {
  for (auto each = path; !tree.stale.empty() && each != tree.top; each = cell::parent_of(each)) {
    if (const auto found = tree.stale.find(each);
        found != tree.stale.end() && found->second >= time) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool Sweep::Spot::cell_has_changed() const {
  return cell.stamp() != agreed.cell || agreed.was_open ||
         (cell.exists() && agreed.cell_changed != 0 && cell.changed != agreed.cell_changed);
}

bool Sweep::Spot::shows_host() const {
  return level.shows_host || (!level.is_opaque && cell.changed == 0);
}

Sweep::Sweep(const Parts& parts, Pass pass, Time fresh, bool burst)
    : parts_(parts), tree_(parts.tree), pass_(pass), fresh_(fresh), is_burst_(burst) {
  if (pass == Pass::Recovery) {
    launched_ = static_cast<Time>(
        common::parse_count(parts.session.notes().all("launched").back()).value_or(0));
    for (auto& path : parts.session.notes().all("withheld")) {
      on_record_.insert(std::move(path));
    }
    for (const auto& [key, values] : parts.session.notes().lines) {
      if (key == "given" && !values.empty()) {
        given_[values.front()] = note_line(key, values);
      }
    }
  }
}

bool Sweep::run() {
  Level top{.parent = nullptr,
            .path = tree_.top,
            .agreed = tree_.agreed,
            .host = cell::open_exactly(tree_.host.get(), "."),
            .layer = cell::open_exactly(tree_.layer.get(), ".", O_RDONLY),
            .fresh = tree_.agreed.fresh.value_or(0),
            .is_opaque = tree_.is_copy};
  if (!is_in_place(tree_)) {
    top.reason = Reason::Failed;
  }
  walk(top);
  return is_complete_;
}

/// A large new tree comes a part at a time, so that other edits and the cell's end need not wait.
bool Sweep::waits_its_turn(const Spot& spot) const {
  return !spot.host.exists() &&
         (is_burst_ || (made_on_host_ >= kMostMadeInOneSweep &&
                        (spot.cell.is_directory() || spot.level.is_crowded)));
}

void Sweep::walk(Level& level) {
  auto names = names_in(level.layer.get());
  level.is_crowded = names.size() > kNamesInCrowd;
  find_git_directory(level, names);
  if (level.is_opaque) {
    std::ranges::move(names_in(level.host.get()), std::back_inserter(names));
  }
  for (const auto& [name, agreed] : level.agreed.children) {
    names.push_back(name);
  }
  std::ranges::sort(names, [](const std::string& one, const std::string& other) {
    return rank_of(one) != rank_of(other) ? rank_of(one) < rank_of(other) : one < other;
  });
  names.erase(std::unique(names.begin(), names.end()), names.end());
  for (const auto& name : names) {
    visit(level, name);
  }
  // What the cell was removing or moving meanwhile may have covered more than the walk has seen.
  if (level.parent == nullptr || !level.layer ||
      is_at(level.layer.get(), {level.parent->layer.get(), level.name})) {
    level.agreed.fresh = fresh_;
  }
  level.agreed.is_complete = level.is_opaque;
}

void Sweep::find_git_directory(Level& level, const std::vector<std::string>& names) {
  const bool will_be_one = has_git_markers(level.host.get(), names);
  level.git =
      (level.parent != nullptr ? level.parent->git : GitPosition()).enter(level.name, will_be_one);
  if (level.git.is_top() && !level.layer) {
    level.is_git_removed = true;
    if (level.git.is_linked_top() && is_anothers_work_tree(level)) {
      level.reason = Reason::Outside;
    }
  }
  if (level.git.is_inside() && !level.git.is_top() && parts_.guards.guards_git() &&
      has_objects_and_refs(level.host.get(), names)) {
    level.reason = Reason::Runs;  // It could be a git directory that nothing vets.
  }
  if (!will_be_one || !level.git.is_top() || !parts_.guards.guards_git() ||
      has_git_markers(level.host.get(), {})) {
    return;
  }
  if (ends_like(level.name, ".git")) {
    learn(*level.parent);
    level.bars_git = !parts_.guards.admit({level.parent->path, level.path, level.path}, tree_.top);
  } else if (!level.git.is_linked_top()) {
    level.bars_git = !is_harmless_as_git_directory(level.host.get());
  }
}

void Sweep::visit(Level& level, const std::string& name) {
  auto path = cell::child_of(level.path, name);
  if (std::ranges::count(tree_.covered, path) > 0 ||
      level.git.role_of(name, 0) == GitRole::Transient) {
    return;
  }
  Spot spot{level, name, std::move(path), level.agreed.children[name]};
  try {
    spot.cell = spot.in_layer().look();
    spot.host = spot.on_host().look();
    if (const auto found = tree_.relinked.find({spot.cell.inode, spot.cell.changed});
        found != tree_.relinked.end()) {
      spot.cell.changed = found->second;
    }
    spot.host.changed = parts_.writer.hosts_last_change(spot.host);
    recognise(spot);
    note_quiet_edit(spot);
    note_crossing(spot);
    update_record(spot);
    if (!is_settled_by_record(spot) && !is_withheld(spot)) {
      spot.cell.is_directory() || spot.host.is_directory() ? visit_directory(spot)
                                                           : visit_file(spot);
    }
    const bool is_pending = spot.agreed.cell.exists() && spot.host.stamp() == spot.agreed.host;
    if ((spot.shows_host() && !(is_pending && spot.host.is_file())) ||
        (spot.cell.changed == 0 && !spot.host.exists() && !spot.agreed.cell.exists())) {
      level.agreed.children.erase(name);
    }
  } catch (const common::Error& error) {
    const auto* refusal = dynamic_cast<const common::SystemError*>(&error);
    if (tree_.launched == 0 && refusal != nullptr && refusal->error_number() != EACCES &&
        refusal->error_number() != ENOENT) {
      is_complete_ = false;
    }
    // While the cell runs, the next sweep tries again.
    try {
      if (spot.cell_has_changed()) {
        hold(spot, Reason::Failed, error.what());
      }
    } catch (const common::Error&) {
      is_complete_ = false;
    }
  }
}

/// Works out what the cell started from, for a name that is seen for the first time.
void Sweep::recognise(Spot& spot) const {
  Agreement& agreed = spot.agreed;
  if (std::exchange(agreed.is_known, true)) {
    return;
  }
  const Entry& host = spot.host;
  Time fresh = std::max(spot.level.fresh, spot.cell.is_file() ? spot.cell.born - kStalestView : 0);
  if (was_stale_since(tree_, spot.path, fresh)) {
    fresh = 0;
  }
  agreed.fresh = agreed.fresh.value_or(fresh);
  if (spot.level.is_opaque && spot.level.agreed.is_complete) {
    return;  // Neither side had it.
  }
  agreed.cell = Agreement::kUnseen;
  agreed.host = host.stamp();
  if (host.is_directory()) {
    if (host.born >= fresh || (host.was_moved && host.changed >= fresh)) {
      agreed.host = Agreement::kUnseen;
      agreed.fresh = 0;  // What it holds may be old, and still new to this place.
    }
  } else if (host.exists() && (spot.cell.changed == 0 || !parts_.writer.is_own(spot.path, host))) {
    if (host.changed >= fresh) {
      agreed.host = Agreement::kUnseen;
    }
    if (host.changed >= std::max(fresh - kCrossingTime, tree_.launched)) {
      agreed.cell_crossed = true;
    }
  }
  if (agreed.host == Agreement::kUnseen && spot.cell.changed == 0) {
    agreed.cell = agreed.host = {};  // The cell has removed a directory, not what came later.
  }
}

/// One of the host's that keeps the size and the date, as `cp -p` can.
void Sweep::note_quiet_edit(Spot& spot) {
  const Time before = std::exchange(spot.agreed.host_changed, spot.host.changed);
  if (spot.host.is_file() && spot.agreed.cell.is_file() && !spot.host_has_changed() &&
      before != 0 && before != spot.host.changed) {
    spot.agreed.host = Agreement::kUnseen;
  }
}

/// An entry's time is that of its last change, and a removal leaves none. So a change counts as
/// made just after the last sweep that did not see it.
void Sweep::note_crossing(Spot& spot) {
  Agreement& agreed = spot.agreed;
  const Time since = spot.level.fresh - kCrossingTime;
  agreed.cell_crossed |= agreed.pulled > std::max<Time>(since, 0) && spot.cell_has_changed();
  agreed.host_crossed |= agreed.carried > std::max<Time>(since, 0) && spot.host_has_changed();
}

/// A recovery must not carry a version again, over the host's later work. But one that has been
/// away, as in a moved directory, can come back unchanged.
void Sweep::update_record(Spot& spot) {
  Agreement& agreed = spot.agreed;
  if (is_last() || tree_.launched == 0) {
    return;
  }
  if (spot.cell_has_changed()) {
    if (agreed.is_on_record) {
      parts_.session.note(given_line(spot.path, {}));
      agreed.is_on_record = false;
    }
  } else if (!agreed.is_on_record && spot.cell.is_file() && !spot.host_has_changed() &&
             agreed.carried != 0 && agreed.carried < began_ - kCrossingTime) {
    put_on_record(spot);
  }
}

void Sweep::put_on_record(Spot& spot) {
  if (!is_last()) {
    parts_.session.note(given_line(spot.path, spot.cell));
    spot.agreed.is_on_record = true;
  }
}

/// In a recovery: what the launcher put into the layer is not the cell's doing.
bool Sweep::is_settled_by_record(const Spot& spot) const {
  if (pass_ != Pass::Recovery) {
    return false;
  }
  if (!spot.cell.exists()) {
    return on_record_.contains(spot.path);
  }
  return !spot.cell.is_directory() && is_from_host(spot);
}

bool Sweep::is_from_host(const Spot& spot) const {
  const auto given = given_.find(spot.path);
  return (pass_ == Pass::Recovery && spot.cell.changed < launched_) ||
         (given != given_.end() && given->second == given_line(spot.path, spot.cell));
}

bool Sweep::is_withheld(Spot& spot) {
  Secrets& secrets = parts_.secrets;
  if (!secrets.is_hidden(spot.path)) {
    if ((!spot.host_has_changed() && !spot.cell_has_changed()) ||
        (!spot.level.git.is_inside() && parts_.writer.is_own(spot.path, spot.host))) {
      return false;
    }
    Sight sight = secrets.sight_of(spot.path, spot.on_host(), spot.host);
    spot.shown = std::move(sight.text);
    if (!sight.is_withheld) {
      return false;
    }
  }
  if (!spot.cell.exists()) {
    spot.agreed = {.is_known = true};
  } else if (spot.cell_has_changed() &&
             (spot.cell.is_directory() || !same_contents(spot.in_layer(), spot.on_host()))) {
    hold(spot, secrets.is_outside(spot.path) ? Reason::Outside : Reason::Hidden);
  }
  return true;
}

void Sweep::learn(Level& level) {
  for (const auto& directory : std::exchange(parts_.leads, {})) {
    parts_.guards.learn(directory);
  }
  for (Level* each = &level; each != nullptr && !each->is_learned; each = each->parent) {
    each->is_learned = true;
    if (each->host && !each->git.is_inside()) {
      parts_.guards.learn(each->path);
    }
  }
}

std::optional<Reason> Sweep::reason_to_hold(Spot& spot) {
  const Level& level = spot.level;
  learn(spot.level);
  if (parts_.secrets.is_outside(spot.path)) {
    return Reason::Outside;
  }
  const bool is_link = S_ISLNK(spot.cell.mode);
  const bool is_removable =
      !spot.cell.exists() && (level.is_git_removed || parts_.writer.is_own(spot.path, spot.host));
  if (parts_.guards.covers(spot.path, tree_.top) ||
      (is_link && parts_.guards.leads_to_guarded(spot.path)) ||
      (level.bars_git && is_git_marker(spot.name)) ||
      (!is_removable && (role_of(spot) == GitRole::Runs ||
                         (role_of(spot) == GitRole::Config && !spot.cell.exists())))) {
    return Reason::Runs;
  }
  if (level.reason) {
    return level.reason;
  }
  if (is_link && parts_.secrets.hides_below(spot.path)) {
    return Reason::Hidden;
  }
  if (pass_ == Pass::Recovery && spot.cell.changed == 0 && level.layer) {
    return Reason::Interrupted;
  }
  return parts_.is_review ? std::optional(Reason::Review) : std::nullopt;
}

/// Until the cell has ended, the change just stays in the layer.
void Sweep::hold(Spot& spot, Reason reason, const std::string& detail) {
  if (!is_last()) {
    return;
  }
  parts_.writer.hold(spot.target(), {spot.in_layer(), spot.cell, std::nullopt, true}, reason,
                     detail);
  for (Level* each = &spot.level; each != nullptr; each = each->parent) {
    each->holds_some = true;
  }
}

void Sweep::need_host(Level& level) {
  if (level.host) {
    return;
  }
  need_host(*level.parent);
  // Otherwise the host's copies would show through where the cell removes a file.
  if (!std::exchange(level.is_opaque, true)) {
    make_opaque(level.layer.get());
  }
  const Place place{level.parent->host.get(), level.name};
  const Entry own = entry_of(level.layer.get());
  parts_.writer.put_directory({place, level.path, {}}, own.mode);
  ++made_on_host_;
  level.host = place.open_directory();
  common::check(level.host.get(), "open " + level.path);
  level.agreed.cell = level.agreed.host = own.stamp();
}

int Sweep::view_of(Level& level) {
  if (level.parent == nullptr) {
    return tree_.view.get();
  }
  if (!level.view) {
    const Place place{view_of(*level.parent), level.name};
    if (!level.layer) {
      const AsCell as_cell(tree_);
      common::check(::mkdirat(place.directory, place.name.c_str(), S_IRWXU), "make " + level.path);
      level.layer = Place{level.parent->layer.get(), level.name}.open_directory();
      level.agreed.cell = {.mode = S_IFDIR | S_IRWXU};
      level.agreed.host = level.agreed.cell;  // So that the host's mode follows.
    }
    level.view = place.open_directory();
    common::check(level.view.get(), "open " + level.path);
  }
  return level.view.get();
}

CellTarget Sweep::in_cell(Spot& spot) {
  const int view = view_of(spot.level);
  return {spot.in_layer(), {view, spot.name}, spot.cell};
}

}  // namespace workspace
