#include "reference-sandbox/workspace/survey.h"

#include <dirent.h>

#include <algorithm>
#include <cerrno>

#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/workspace/git_rules.h"
#include "reference-sandbox/workspace/guards.h"
#include "reference-sandbox/workspace/rules.h"

namespace workspace {
namespace {

/// Fewer are read again more quickly than the listings are saved.
constexpr size_t kEntriesWorthRemembering = 500;

/// What listings depend on, besides the directories.
std::string terms_of_listings(std::string terms) {
  for (const Rule rule : {Rule::Secret, Rule::Template, Rule::Runs, Rule::Packages}) {
    for (const Pattern& pattern : patterns_of(rule)) {
      terms.append(" ").append(pattern.text);
    }
  }
  return terms + '\0';
}

/// The file that a template such as ".env.example" is meant to be copied to; empty for any other.
std::string made_from(const std::string& path) {
  if (match_end(Rule::Template, path) == nullptr) {
    return "";
  }
  auto stem = path.substr(0, path.find_last_of("._-"));
  return match_end(Rule::Secret, stem) != nullptr ? stem : "";
}

void expect_secret(const std::string& path, const Place& place, const Secrets& secrets,
                   Findings& found) {
  if (secrets.may_withhold(path) && place.look().changed == 0) {
    found.expected.insert(path);
  }
}

void add_settings_files(int directory, const std::string& path, std::set<std::string>& files) {
  // A submodule's name can have several components.
  const bool is_git_directory = ends_like(path, ".git") || has_git_markers(directory, {});
  for (const auto& [name, type] :
       cell::list_directory(directory).value_or(std::vector<cell::DirectoryEntry>{})) {
    const auto inner = cell::child_of(path, name);
    if (is_git_directory && (name == "config" || name == "config.worktree")) {
      files.insert(inner);
    } else if (type == DT_DIR && inner.size() < kLongestSearchedPath &&
               (!is_git_directory || name == "modules" || name == "worktrees")) {
      add_settings_files(Place{directory, name}.open_directory().get(), inner, files);
    }
  }
}

}  // namespace

bool is_searched(const std::string& name) {
  return name != ".git" && match_end(Rule::Packages, name) == nullptr;
}

Survey::Survey(std::string top, std::string scope, const std::string& store)
    : top_(std::move(top)), scope_(std::move(scope)), memory_(store, "listings", scope_) {}

/// Keeps what is known of the directories that are still in it.
void Survey::list(int directory, const std::string& path, Listing& listing, Search& state) {
  std::vector<Listing> before = std::exchange(listing.below, {});
  listing.suspects.clear();
  listing.is_lead = false;
  for (const auto& [name, type] :
       cell::list_directory(directory).value_or(std::vector<cell::DirectoryEntry>{})) {
    const auto inner = cell::child_of(path, name);
    listing.is_lead = listing.is_lead || Guards::is_lead(inner);
    if (state.secrets.is_outside(inner) || name == ".git" || name == "HEAD" ||
        (type != DT_DIR &&
         (match_end(Rule::Secret, inner) != nullptr || !made_from(inner).empty()))) {
      listing.suspects.push_back(name);
    }
    if (type == DT_DIR && is_searched(name)) {
      listing.below.push_back({.name = name});
    }
    ++state.entries_read;
  }
  std::ranges::sort(listing.below, {}, &Listing::name);
  for (Listing& old : before) {
    const auto same = std::ranges::lower_bound(listing.below, old.name, {}, &Listing::name);
    if (same != listing.below.end() && same->name == old.name) {
      *same = std::move(old);
    }
  }
}

void Survey::examine(const std::string& path, const Place& place, Search& state) {
  Findings& found = state.found;
  const Entry entry = place.look();
  const Sight sight = state.secrets.sight_of(path, place, entry);
  if (sight.is_withheld) {
    found.withheld.insert(path);
  } else if (sight.text) {
    found.vetted.insert(path);
  } else if (place.name == ".git" && entry.is_directory()) {
    found.vetted.merge(settings_files_in(path));
  } else if (place.name == "HEAD" && has_git_markers(place.directory, {})) {
    found.vetted.merge(settings_files_in(cell::parent_of(path)));
  } else if (const auto made = made_from(path); !made.empty()) {
    const Place beside{place.directory, made.substr(made.rfind('/') + 1)};
    expect_secret(made, beside, state.secrets, found);
    expect_secret(made + ".local", {place.directory, beside.name + ".local"}, state.secrets, found);
  }
}

void Survey::search(int parent, const std::string& path, Listing& listing, Search& state) {
  if (arrivals_) {
    arrivals_->watch(path);
  }
  const auto status = status_of_directory(parent, listing.name);
  if (!status) {
    return;
  }
  if (path != top_ && status->is_mount) {
    state.found.mount = path;
    state.trusts_times = false;
  }
  const bool is_current = state.trusts_times && status->is_as_in(listing);
  common::UniqueFd directory;
  if (!is_current || !listing.suspects.empty() || !listing.below.empty()) {
    directory = cell::try_open_exactly(parent, listing.name + "/.", O_RDONLY);
    const bool is_gone = !directory && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP);
    if (is_gone || (!directory && errno == EACCES && status->owner != ::geteuid())) {
      return;
    }
    if (!directory || path.size() > kLongestSearchedPath) {
      state.found.withheld.insert(path);  // The cell could get where the search cannot.
      return;
    }
  }
  if (!is_current) {
    listing.changed = 0;
    list(directory.get(), path, listing, state);
    listing.inode = status->inode;
    // A further change in the same tick, or on some disks the same second, would not show.
    const Time changed = status->changed;
    listing.changed = changed < state.began && changed % kSecond != 0 ? changed : 0;
  }
  if (listing.is_lead) {
    state.found.leads.insert(path);
  }
  for (const auto& name : listing.suspects) {
    examine(cell::child_of(path, name), {directory.get(), name}, state);
  }
  for (Listing& below : listing.below) {
    if (below.is_confirmed && state.trusts_confirmations && state.trusts_times && !below.is_lead &&
        below.suspects.empty() && below.below.empty()) {
      continue;
    }
    const auto inner = cell::child_of(path, below.name);
    if (!state.secrets.is_hidden(inner) && !state.found.withheld.contains(inner)) {
      search(directory.get(), inner, below, state);
    }
  }
}

Findings Survey::take(Secrets& secrets) {
  if (!listing_) {
    const auto bytes = memory_.read();
    const auto terms = bytes.empty() ? "" : terms_of_listings(top_);
    listing_ =
        decode_listing(bytes.starts_with(terms) ? std::string_view(bytes).substr(terms.size()) : "")
            .value_or(Listing{.name = "."});
  }
  const auto top = cell::open_exactly(AT_FDCWD, top_);
  Search state{.secrets = secrets, .trusts_times = keeps_own_times(top.get())};
  // The launch waits for this search, and for no later one.
  state.trusts_confirmations = state.trusts_times && !arrivals_;
  if (state.trusts_confirmations) {
    confirm_listings(top.get(), *listing_);
  }
  search(top.get(), top_, *listing_, state);
  const auto scope = cell::try_open_exactly(AT_FDCWD, scope_);
  for (const Pattern& pattern : patterns_of(Rule::Expected)) {
    const std::string name(pattern.text);
    expect_secret(cell::child_of(scope_, name), {scope.get(), name}, secrets, state.found);
  }
  secrets.remember(state.found.withheld);
  if (state.trusts_times && state.entries_read >= kEntriesWorthRemembering) {
    memory_.write(terms_of_listings(top_) + encode_listing(*listing_));
  }
  return std::move(state.found);
}

Findings Survey::take_arrivals(Secrets& secrets) {
  Search state{secrets};
  for (const auto& path : arrivals_ ? arrivals_->take() : std::set<std::string>()) {
    const OpenPlace open(path);
    const Place& place = open;
    examine(path, place, state);
    if (is_searched(place.name) && !state.found.withheld.contains(path) &&
        place.look().is_directory()) {
      Listing unknown{.name = place.name};
      search(place.directory, path, unknown, state);
    }
  }
  return std::move(state.found);
}

std::set<std::string> settings_files_in(const std::string& git_directory) {
  std::set<std::string> files;
  add_settings_files(cell::try_open_exactly(AT_FDCWD, git_directory).get(), git_directory, files);
  return files;
}

}  // namespace workspace
