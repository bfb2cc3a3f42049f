#include "reference-sandbox/workspace/layers.h"

#include <algorithm>
#include <cerrno>
#include <ranges>

#include "common/text.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/workspace/view_writer.h"

namespace workspace {
namespace {

/// Each costs time at every launch.
constexpr size_t kMostPrecautions = 64;

std::vector<std::string> nearest_to_top(const std::set<std::string>& all) {
  std::vector<std::string> paths(all.begin(), all.end());
  std::ranges::stable_sort(paths, {},
                           [](const auto& path) { return std::ranges::count(path, '/'); });
  return paths;
}

std::vector<std::string> parts_below(const Tree& tree, const std::string& path) {
  return common::split(path.substr(tree.top.size()), '/');
}

Agreement& agreement_for(Tree& tree, const std::string& path) {
  Agreement* agreed = &tree.agreed;
  for (const auto& part : parts_below(tree, path)) {
    agreed = &agreed->children[part];
  }
  return *agreed;
}

/// Makes the directories on the way to an entry of the layer, like the host's.
class Furnisher {
 public:
  /// Adds to `notes` what it makes.
  Furnisher(Tree& tree, std::string& notes) : tree_(tree), notes_(notes) {}
  Furnisher(const Furnisher&) = delete;
  Furnisher& operator=(const Furnisher&) = delete;
  /// Last, since a mode may forbid adding to the directory.
  ~Furnisher() {
    for (const auto& [path, mode] : std::views::reverse(made_)) {
      std::ignore = ::fchmodat(tree_.layer.get(), path.c_str(), mode, 0);
    }
  }

  /// The entry's place in the layer; nothing if the way there is hidden, or gone.
  std::optional<Place> reach(const std::string& path) {
    std::string relative = ".";
    for (const auto& part : parts_below(tree_, cell::parent_of(path))) {
      relative += "/" + part;
      const Entry host = Place{tree_.host.get(), relative}.look();
      const Entry own = Place{tree_.layer.get(), relative}.look();
      if (!host.is_directory() || own.is_whiteout) {
        return std::nullopt;
      }
      if (!own.exists()) {
        common::check(::mkdirat(tree_.layer.get(), relative.c_str(), S_IRWXU), "hide " + path);
        std::ignore =
            ::fchownat(tree_.layer.get(), relative.c_str(), host.owner.user, host.owner.group, 0);
        mark_as_copied(Place{tree_.layer.get(), relative}.open_directory().get());
        notes_ += given_line(tree_.top + relative.substr(1), host);
        made_.emplace_back(relative, host.mode & kCarriedMode);
        agreement_for(tree_, tree_.top + relative.substr(1)) = {
            .is_known = true, .cell = host.stamp(), .host = host.stamp()};
      }
    }
    return Place{tree_.layer.get(), "." + path.substr(tree_.top.size())};
  }

 private:
  Tree& tree_;
  std::string& notes_;
  std::vector<std::pair<std::string, mode_t>> made_;
};

}  // namespace

std::string layer_name(size_t index) { return "layer" + std::to_string(index); }
std::string work_name(size_t index) { return "work" + std::to_string(index); }

std::string given_line(const std::string& path, const Entry& entry) {
  using std::to_string;
  const auto version = common::concat(to_string(entry.inode), "-", to_string(entry.size), "-",
                                      to_string(entry.modified), "-", to_string(entry.changed));
  return note_line("given", {path, entry.is_directory() ? "directory" : version});
}

void furnish_layer(Tree& tree, Session& session, Secrets& secrets, const Findings& found) {
  std::set<std::string> withheld = found.withheld;
  for (const auto expected = nearest_to_top(found.expected);
       const auto& path : expected | std::views::take(kMostPrecautions)) {
    secrets.distrust_index_for(*withheld.insert(path).first);
  }
  std::map<std::string, std::pair<Entry, std::string>> copies;
  for (const auto& path : nearest_to_top(found.vetted)) {
    const OpenPlace host(path);
    const Entry entry = host.look();
    Sight sight = secrets.sight_of(path, host, entry);
    if (sight.is_withheld) {
      withheld.insert(path);
    } else if (sight.text &&
               (copies.size() < kMostPrecautions || sight.text->size() != entry.size)) {
      copies[path] = {entry, std::move(*sight.text)};
    }
  }
  std::string lines;
  for (const auto& path : withheld) {
    lines += note_line("withheld", {path});
  }
  Furnisher furnisher(tree, lines);
  std::optional<Place> first;
  for (const auto& path : withheld) {
    if (const auto place = furnisher.reach(path)) {
      // A second name is cheaper than a second inode.
      if (!first || ::linkat(first->directory, first->name.c_str(), place->directory,
                             place->name.c_str(), 0) != 0) {
        common::check(::mknodat(place->directory, place->name.c_str(), S_IFCHR, 0), "hide " + path);
        first = place;
      }
      agreement_for(tree, path) = {.is_known = true};
    }
  }
  for (const auto& [path, copy] : copies) {
    const auto& [entry, text] = copy;
    if (const auto place = withheld.contains(path) ? std::nullopt : furnisher.reach(path)) {
      const Entry made =
          make_copy({.entry = entry, .text = text, .keeps_time = true}, *place, entry.owner);
      agreement_for(tree, path) = {.is_known = true,
                                   .cell = made.stamp(),
                                   .host = entry.stamp(),
                                   .settings = parse_settings(text)};
      lines += given_line(path, made);
    }
  }
  if (!lines.empty()) {
    session.note(lines);
  }
}

bool withhold_now(Tree& tree, Session& session, const std::string& path) {
  const auto relative = "." + path.substr(tree.top.size());
  const size_t slash = relative.rfind('/');
  const auto parent = cell::try_open_exactly(tree.view.get(), relative.substr(0, slash));
  const auto own_parent = cell::try_open_exactly(tree.layer.get(), relative.substr(0, slash));
  const Place shown{parent.get(), relative.substr(slash + 1)};
  if (Place{own_parent.get(), shown.name}.look().changed != 0) {
    return true;
  }
  if (!shown.look().exists()) {
    return false;
  }
  // The directories on the way come into the layer, and the cell has not made them.
  for (auto above = cell::parent_of(relative);
       above != "." && !cell::try_open_exactly(tree.layer.get(), above);
       above = cell::parent_of(above)) {
    Agreement& agreed = agreement_for(tree, tree.top + above.substr(1));
    agreed.is_known = true;
    agreed.cell = agreed.host = Place{tree.view.get(), above}.look().stamp();
  }
  session.note(note_line("withheld", {path}));
  agreement_for(tree, path) = {.is_known = true};
  const AsCell as_cell(tree);
  remove_tree(shown);
  return true;
}

}  // namespace workspace
