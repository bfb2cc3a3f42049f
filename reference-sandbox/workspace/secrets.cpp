#include "reference-sandbox/workspace/secrets.h"

#include <dirent.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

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

constexpr size_t kEntriesOfLargeTree = 5000;
constexpr size_t kEntriesSearchedQuickly = 128;
constexpr size_t kOwnersSampled = 24;
constexpr Time kSurveyLifetime = 600 * kSecond;
constexpr size_t kSecretBytesRead = 65536;
constexpr std::string_view kSurveyPrefix = "survey-";

/// FNV-1a. The file says whose it is, so a collision costs only a search.
std::string short_name_of(std::string_view path) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : path) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return common::concat(kSurveyPrefix, std::to_string(hash));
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

bool has_secret_name_and_contents(const std::string& path, const Place& host) {
  if (match_end(Rule::Secret, path) == nullptr || match_end(Rule::Template, path) != nullptr) {
    return false;
  }
  return std::ranges::any_of(patterns_of(Rule::Secret), [&](const Pattern& pattern) {
    return ends_like(path, pattern.text) &&
           (pattern.contents.empty() ||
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
  const Notes notes =
      parse_notes(common::try_read_file(memory_file_, 64 * common::kMiB).value_or(""));
  if (notes.first("workspace") == scope_) {
    for (auto& path : notes.all("withheld")) {
      known_.insert(path);
      remembered_.withheld.insert(std::move(path));
    }
    for (auto& path : notes.all("lead")) {
      remembered_.leads.insert(std::move(path));
    }
    remembered_.is_uneven = !notes.all("uneven").empty();
    // What another policy showed was not noted.
    if (notes.all("shown") == shown_) {
      searched_ = static_cast<Time>(common::parse_count(notes.first("searched")).value_or(0));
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

size_t Secrets::search(Survey& found, size_t most_entries) {
  const auto top = cell::open_exactly(AT_FDCWD, top_);
  const Owner own = ::geteuid() == 0 ? entry_of(top.get()).owner : Owner{::geteuid(), ::getegid()};
  repositories_.clear();
  size_t seen = 0;
  for (std::deque<std::string> rest{top_}; !rest.empty() && seen < most_entries; rest.pop_front()) {
    const std::string& path = rest.front();
    const auto relative = "." + path.substr(top_.size());
    const open_how how{.flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
                       .resolve = RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV};
    common::UniqueFd directory(
        static_cast<int>(::syscall(SYS_openat2, top.get(), relative.c_str(), &how, sizeof how)));
    if (!directory && errno == EXDEV) {
      found.is_uneven = true;
      directory = cell::try_open_exactly(top.get(), relative, O_RDONLY | O_DIRECTORY);
    }
    if (!directory && errno == EACCES && OpenPlace(path).look().owner.user == ::geteuid()) {
      found.withheld.insert(path);  // The cell could open it up.
    }
    for_each_entry(directory.get(), [&](const std::string& name, unsigned char type) {
      const Place place{directory.get(), name};
      auto inner = cell::child_of(path, name);
      if (seen < kOwnersSampled && is_foreign_and_writable(place, own)) {
        found.is_uneven = true;
      }
      if (Guards::is_lead(inner)) {
        found.leads.insert(path);
      }
      const bool is_suspect = is_outside(inner) || is_hidden(inner) ||
                              (type != DT_DIR && match_end(Rule::Secret, inner) != nullptr);
      if (is_suspect && withholds(inner, place, place.look())) {
        found.withheld.insert(inner);
      } else if ((type == DT_DIR || (type == DT_UNKNOWN && place.look().is_directory())) &&
                 name != ".git" && match_end(Rule::Packages, name) == nullptr) {
        rest.push_back(std::move(inner));
      }
      return ++seen < most_entries;
    });
  }
  return seen;
}

Survey Secrets::survey() {
  Survey found;
  const size_t seen = search(found, SIZE_MAX);
  remember(found, seen > kEntriesOfLargeTree && top_ == scope_);
  return found;
}

Survey Secrets::survey_quickly() {
  const Time age = precise_time() - searched_;
  if (age < 0 || age > kSurveyLifetime) {
    return survey();
  }
  Survey found{.leads = remembered_.leads, .is_uneven = remembered_.is_uneven};
  search(found, kEntriesSearchedQuickly);
  auto suspects = remembered_.withheld;
  for (const Pattern& name : patterns_of(Rule::Expected)) {
    suspects.insert(cell::child_of(scope_, name.text));
  }
  for (const auto& path : suspects) {
    if (const OpenPlace place(path); withholds(path, place, place.look())) {
      found.withheld.insert(path);
    }
  }
  return found;
}

void Secrets::remember(const Survey& found, bool is_large) {
  if (!is_large && searched_ == 0 && found.withheld == remembered_.withheld) {
    return;
  }
  remembered_ = found;
  searched_ = is_large ? precise_time() : 0;
  std::string text = note_line("version", {"1"}) + note_line("workspace", {scope_}) +
                     note_line("searched", {std::to_string(searched_)}) +
                     (found.is_uneven ? note_line("uneven", {"1"}) : "");
  for (const auto& path : shown_) {
    text += note_line("shown", {path});
  }
  for (const auto& path : found.withheld) {
    text += is_hidden(path) ? "" : note_line("withheld", {path});
  }
  for (const auto& path : found.leads) {
    text += note_line("lead", {path});
  }
  // Not synced: what a crash loses is found again.
  const auto draft = common::concat(memory_file_, ".", std::to_string(::getpid()));
  common::write_file(draft, text, S_IRUSR | S_IWUSR);
  common::check(::rename(draft.c_str(), memory_file_.c_str()), "write " + memory_file_);
}

void forget_missing_workspaces(const std::string& store) {
  const common::UniqueFd directory(::open(store.c_str(), O_PATH | O_CLOEXEC));
  for (const auto& name : names_in(directory.get())) {
    if (name.starts_with(kSurveyPrefix)) {
      const Notes notes = parse_notes(Place{directory.get(), name}.read(kSecretBytesRead));
      if (::access(notes.first("workspace").c_str(), F_OK) != 0) {
        ::unlinkat(directory.get(), name.c_str(), 0);
      }
    }
  }
}

}  // namespace workspace
