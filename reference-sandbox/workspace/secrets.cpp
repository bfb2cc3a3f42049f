#include "reference-sandbox/workspace/secrets.h"

#include <dirent.h>

#include <algorithm>
#include <cerrno>
#include <deque>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/workspace/guards.h"
#include "reference-sandbox/workspace/repository.h"
#include "reference-sandbox/workspace/rules.h"
#include "reference-sandbox/workspace/store.h"

namespace workspace {
namespace {

/// Fewer are read again more quickly than the listings are saved.
constexpr size_t kEntriesWorthRemembering = 500;
constexpr size_t kOwnersSampled = 24;
constexpr size_t kSecretBytesRead = 65536;
constexpr std::string_view kSurveyPrefix = "survey-";

/// FNV-1a. The file says whose it is, so a collision costs only a search.
std::string short_name_of(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return common::concat(kSurveyPrefix, std::to_string(hash));
}

/// What listings depend on, besides the directories.
std::string terms_of_listings(std::string top) {
  for (const Rule rule : {Rule::Secret, Rule::Runs, Rule::Packages}) {
    for (const Pattern& pattern : patterns_of(rule)) {
      top.append(" ").append(pattern.text);
    }
  }
  return short_name_of(top);
}

/// Reads no more of a huge directory than is asked for. Stops when `visit` returns false.
void for_each_entry(int directory, const auto& visit) {
  alignas(dirent64) std::array<char, 4096> buffer;
  for (ssize_t size = 0; (size = ::getdents64(directory, buffer.data(), buffer.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer.at(at));
      at += entry->d_reclen;
      const std::string name = entry->d_name;
      if (name != "." && name != ".." && !visit(name, entry->d_type)) {
        return;
      }
    }
  }
}

/// An overlay in a user namespace cannot copy up what belongs to an id that is not mapped there.
bool is_foreign_and_writable(const Place& place, const Owner& own) {
  const Entry entry = place.look();
  return entry.exists() && !S_ISLNK(entry.mode) && entry.owner != own &&
         (entry.owner.user == own.user ||
          (::geteuid() != 0 && ::faccessat(place.directory, place.name.c_str(), W_OK, 0) == 0));
}

bool is_searched(const std::string& name) {
  return name != ".git" && match_end(Rule::Packages, name) == nullptr;
}

/// Looks only at the entries nearest to the top.
bool has_foreign_entries(int top) {
  const Owner own = ::geteuid() == 0 ? entry_of(top).owner : Owner{::geteuid(), ::getegid()};
  size_t seen = 0;
  bool is_found = false;
  for (std::deque<std::string> rest{"."}; !rest.empty() && seen < kOwnersSampled && !is_found;
       rest.pop_front()) {
    const auto directory = cell::try_open_exactly(top, rest.front() + "/.", O_RDONLY);
    for_each_entry(directory.get(), [&](const std::string& name, unsigned char type) {
      is_found = is_foreign_and_writable({directory.get(), name}, own);
      if (type == DT_DIR && is_searched(name)) {
        rest.push_back(cell::child_of(rest.front(), name));
      }
      return ++seen < kOwnersSampled && !is_found;
    });
  }
  return is_found;
}

bool has_secret_name_and_contents(const std::string& path, const Place& host) {
  if (match_end(Rule::Secret, path) == nullptr || match_end(Rule::Template, path) != nullptr) {
    return false;
  }
  return std::ranges::any_of(patterns_of(Rule::Secret), [&](const Pattern& pattern) {
    return ends_like(path, pattern.text) &&
           (pattern.contents.empty() || !host.open_file() ||
            host.read(kSecretBytesRead).find(pattern.contents) != std::string::npos);
  });
}

}  // namespace

Secrets::Secrets(std::string top, std::string scope, const cell::WorkspacePolicy& policy,
                 const std::string& store)
    : top_(std::move(top)),
      scope_(std::move(scope)),
      shown_(policy.show),
      hidden_(policy.hidden),
      memory_file_(cell::child_of(store, short_name_of(scope_))) {
  recall();
}

// The file has notes, then NUL, then the listings.
void Secrets::recall() {
  const auto bytes = common::try_read_file(memory_file_, 256 * common::kMiB).value_or("");
  const auto text = std::string_view(bytes).substr(0, bytes.find('\0'));
  const Notes notes = parse_notes(text);
  if (notes.first("workspace") != scope_) {
    return;
  }
  std::ranges::copy(notes.all("withheld"), std::inserter(remembered_, remembered_.end()));
  known_ = remembered_;
  if (text.size() < bytes.size() && notes.first("terms") == terms_of_listings(top_)) {
    if (auto listing = decode_listing(std::string_view(bytes).substr(text.size() + 1))) {
      listing_ = std::move(*listing);
    }
  }
}

bool Secrets::is_hidden(const std::string& path) const {
  return std::ranges::any_of(hidden_,
                             [&](const std::string& top) { return cell::is_within(path, top); });
}

bool Secrets::hides_below(const std::string& path) const {
  return std::ranges::any_of(hidden_,
                             [&](const std::string& top) { return cell::is_within(top, path); });
}

bool Secrets::is_shown(const std::string& path) const {
  return std::ranges::any_of(shown_,
                             [&](const std::string& top) { return cell::is_within(path, top); });
}

bool Secrets::is_outside(const std::string& path) const {
  return top_ != scope_ && !cell::is_within(path, scope_) && !cell::is_within(scope_, path) &&
         !cell::is_within(path, top_ + "/.git");
}

bool Secrets::is_tracked(const std::string& path, const Entry& entry) {
  const auto directory = cell::parent_of(path);
  if (!repositories_.contains(directory)) {
    repositories_[directory] = repository_around(directory);
  }
  const auto& repository = repositories_[directory];
  if (!repository) {
    return false;
  }
  Tracked& tracked = tracked_[repository->work_tree];
  const Stamp index = OpenPlace(repository->git_directory + "/index").look().stamp();
  if (index != tracked.index) {
    tracked = {index, read_index(*repository)};
  }
  const auto name = path.substr(repository->work_tree.size() + 1);
  const auto found = tracked.files.find(name);
  if (entry.is_directory()) {
    const auto below = tracked.files.lower_bound(name + "/");
    return found != tracked.files.end() ||
           (below != tracked.files.end() && below->first.starts_with(name + "/"));
  }
  // Only a git that has seen the file knows these.
  const bool git_saw_it = found != tracked.files.end() &&
                          found->second.inode == static_cast<uint32_t>(entry.inode) &&
                          found->second.modified_nanoseconds == entry.modified % kSecond;
  bool was_withheld = false;
  for (auto each = path; each.size() > top_.size(); each = cell::parent_of(each)) {
    was_withheld = was_withheld || known_.contains(each);
  }
  if (git_saw_it) {
    known_.erase(path);
  }
  return git_saw_it || (found != tracked.files.end() && !was_withheld);
}

bool Secrets::withholds(const std::string& path, const Place& host, const Entry& entry) {
  if (!entry.exists() || is_hidden(path)) {
    return entry.exists();
  }
  const bool is_private =
      is_outside(path) ? host.name != ".git"
                       : entry.is_file() && !is_shown(path) &&
                             path.find("/.git/", top_.size()) == std::string::npos &&
                             path.find("/node_modules/", top_.size()) == std::string::npos &&
                             path.find("/site-packages/", top_.size()) == std::string::npos &&
                             has_secret_name_and_contents(path, host);
  if (!is_private || is_tracked(path, entry)) {
    return false;
  }
  known_.insert(path);
  return true;
}

std::vector<std::string> Secrets::expected() {
  std::vector<std::string> paths;
  for (const Pattern& name : patterns_of(Rule::Expected)) {
    const auto path = cell::child_of(scope_, name.text);
    if (!is_shown(path) && OpenPlace(path).look().changed == 0) {
      known_.insert(paths.emplace_back(path));
    }
  }
  return paths;
}

bool Secrets::is_suspect(const std::string& path, bool is_directory) const {
  return is_outside(path) || (!is_directory && match_end(Rule::Secret, path) != nullptr);
}

/// Keeps what is known of the directories that are still in it.
void Secrets::list(int directory, const std::string& path, Listing& listing, Search& state) {
  std::vector<Listing> before = std::exchange(listing.below, {});
  listing.suspects.clear();
  listing.is_lead = false;
  for_each_entry(directory, [&](const std::string& name, unsigned char type) {
    const auto inner = cell::child_of(path, name);
    const bool is_directory =
        type == DT_DIR || (type == DT_UNKNOWN && Place{directory, name}.look().is_directory());
    listing.is_lead = listing.is_lead || Guards::is_lead(inner);
    if (is_suspect(inner, is_directory)) {
      listing.suspects.push_back(name);
    }
    if (is_directory && is_searched(name)) {
      listing.below.push_back({.name = name});
    }
    ++state.entries_read;
    return true;
  });
  std::ranges::sort(listing.below, {}, &Listing::name);
  for (Listing& old : before) {
    const auto same = std::ranges::lower_bound(listing.below, old.name, {}, &Listing::name);
    if (same != listing.below.end() && same->name == old.name) {
      *same = std::move(old);
    }
  }
}

void Secrets::search(int parent, const std::string& path, Listing& listing, Search& state) {
  if (arrivals_) {
    arrivals_->watch(path);
  }
  struct statx status{};
  if (::statx(parent, listing.name.c_str(), AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT,
              STATX_TYPE | STATX_INO | STATX_CTIME | STATX_UID, &status) != 0 ||
      !S_ISDIR(status.stx_mode)) {
    return;
  }
  if (path != top_ && (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) {
    state.found.is_uneven = true;
    state.trusts_times = false;
  }
  const Time changed = (status.stx_ctime.tv_sec * kSecond) + status.stx_ctime.tv_nsec;
  const bool is_current = state.trusts_times && listing.changed != 0 &&
                          listing.changed == changed && listing.inode == status.stx_ino;
  common::UniqueFd directory;
  if (!is_current || !listing.suspects.empty() || !listing.below.empty()) {
    directory = cell::try_open_exactly(parent, listing.name + "/.", O_RDONLY);
    const bool is_gone = !directory && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP);
    if (is_gone || (!directory && errno == EACCES && status.stx_uid != ::geteuid())) {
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
    listing.inode = status.stx_ino;
    // A further change in the same tick, or on some disks the same second, would not show.
    listing.changed = changed < state.began && changed % kSecond != 0 ? changed : 0;
  }
  if (listing.is_lead) {
    state.found.leads.insert(path);
  }
  for (const auto& name : listing.suspects) {
    const Place place{directory.get(), name};
    if (auto inner = cell::child_of(path, name); withholds(inner, place, place.look())) {
      state.found.withheld.insert(std::move(inner));
    }
  }
  for (Listing& below : listing.below) {
    const auto inner = cell::child_of(path, below.name);
    if (!is_hidden(inner) && !state.found.withheld.contains(inner)) {
      search(directory.get(), inner, below, state);
    }
  }
}

Survey Secrets::survey() {
  const auto top = cell::open_exactly(AT_FDCWD, top_);
  repositories_.clear();
  Search state{.found = {.is_uneven = has_foreign_entries(top.get())},
               .trusts_times = keeps_own_times(top.get())};
  search(top.get(), top_, listing_, state);
  remember(state);
  for (const auto& path : hidden_) {
    if (path.starts_with(top_ + "/") && OpenPlace(path).look().exists()) {
      state.found.withheld.insert(path);
    }
  }
  return std::move(state.found);
}

Survey Secrets::survey_arrivals() {
  repositories_.clear();
  Search state;
  for (const auto& path : arrivals_ ? arrivals_->take() : std::set<std::string>()) {
    const OpenPlace open(path);
    const Place& place = open;
    const Entry entry = place.look();
    if (withholds(path, place, entry)) {
      state.found.withheld.insert(path);
    } else if (entry.is_directory() && is_searched(place.name)) {
      Listing unknown{.name = place.name};
      search(place.directory, path, unknown, state);
    }
  }
  return std::move(state.found);
}

void Secrets::remember(const Search& state) {
  const bool has_read_much = state.trusts_times && state.entries_read >= kEntriesWorthRemembering;
  if (!has_read_much && state.found.withheld == remembered_) {
    return;
  }
  remembered_ = state.found.withheld;
  std::string text = note_line("version", {"1"}) + note_line("workspace", {scope_}) +
                     note_line("terms", {terms_of_listings(top_)});
  for (const auto& path : remembered_) {
    text += is_hidden(path) ? "" : note_line("withheld", {path});
  }
  text.append(1, '\0').append(state.trusts_times ? encode_listing(listing_) : "");
  // Not synced: what a crash loses is found again.
  const auto draft = common::concat(memory_file_, ".", std::to_string(::getpid()));
  common::write_file(draft, text, S_IRUSR | S_IWUSR);
  common::check(::rename(draft.c_str(), memory_file_.c_str()), "write " + memory_file_);
}

void forget_missing_workspaces(const std::string& store) {
  const common::UniqueFd directory(::open(store.c_str(), O_PATH | O_CLOEXEC));
  for (const auto& name : names_in(directory.get())) {
    if (name.starts_with(kSurveyPrefix)) {
      const auto start = Place{directory.get(), name}.read(kSecretBytesRead);
      const Notes notes = parse_notes(start.substr(0, start.find('\0')));
      if (::access(notes.first("workspace").c_str(), F_OK) != 0) {
        ::unlinkat(directory.get(), name.c_str(), 0);
      }
    }
  }
}

}  // namespace workspace
