#include "reference-sandbox/workspace/store.h"

#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <ranges>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/state.h"

namespace workspace {
namespace {

constexpr const char* kJournalVersion = "1";
constexpr const char* kJournalName = "journal";
constexpr const char* kKeptName = "kept";
constexpr std::string_view kOpenSuffix = ".open";
constexpr size_t kLargestJournal = common::kGiB;

constexpr size_t kMostUndoable = 20;
constexpr uint64_t kMostUndoBytes = common::kGiB;
constexpr Time kUndoLifetime = Time{7} * 24 * 3600 * kSecond;

std::string encoded(std::string_view value) {
  std::string text = "=";
  for (const char byte : value) {
    text += byte == ' ' || byte == '\n' || byte == '%' ? "%" + common::to_hex({&byte, 1})
                                                       : std::string(1, byte);
  }
  return text;
}

std::string decoded(std::string_view text) {
  std::string value;
  for (size_t at = 1; at < text.size(); ++at) {
    const auto byte = text[at] == '%' ? common::from_hex(text.substr(at + 1, 2)) : std::nullopt;
    value += byte.value_or(std::string(1, text[at]));
    at += byte ? 2 : 0;
  }
  return value;
}

std::string change_line(const Change& change) {
  using std::to_string;
  const auto name = [](auto value) { return std::string(common::name_of(value)); };
  return note_line("change", {name(change.state), change.path, name(change.other),
                              to_string(change.directory_mode), to_string(change.host.mode),
                              to_string(change.host.inode), to_string(change.host.size),
                              to_string(change.host.modified), to_string(change.whole_since),
                              name(change.reason), change.detail, to_string(change.staged)});
}

Change parse_change(std::vector<std::string> values) {
  values.resize(12);
  const auto number = [&](size_t index) { return common::parse_count(values[index]).value_or(0); };
  return {
      .state = common::parse_enum<Change::State>(values[0]).value_or(Change::State::Dropped),
      .path = values[1],
      .other = common::parse_enum<Change::Other>(values[2]).value_or(Change::Other::Lost),
      .directory_mode = static_cast<mode_t>(number(3)),
      .host = {static_cast<mode_t>(number(4)), number(5), number(6), static_cast<Time>(number(7))},
      .staged = number(11),
      .whole_since = static_cast<Time>(number(8)),
      .reason = common::parse_enum<Reason>(values[9]).value_or(Reason::Failed),
      .detail = values[10]};
}

/// Anyone can make a directory in /var/tmp.
bool is_own_private_directory(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == ::geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

}  // namespace

std::vector<std::string> Notes::all(std::string_view key) const {
  std::vector<std::string> found;
  for (const auto& [name, values] : lines) {
    if (name == key && !values.empty()) {
      found.push_back(values.front());
    }
  }
  return found;
}

std::string Notes::first(std::string_view key) const {
  const auto found = all(key);
  return found.empty() ? "" : found.front();
}

Notes parse_notes(std::string_view text) {
  Notes notes;
  for (const auto& line : common::split(text.substr(0, text.rfind('\n') + 1), '\n')) {
    if (auto words = common::split(line, ' '); !words.empty()) {
      auto& values = notes.lines.emplace_back(words.front(), std::vector<std::string>()).second;
      std::transform(words.begin() + 1, words.end(), std::back_inserter(values), decoded);
    }
  }
  return notes;
}

std::string note_line(std::string_view key, const std::vector<std::string>& values) {
  std::string line(key);
  for (const auto& value : values) {
    line.append(" ").append(encoded(value));
  }
  return line + "\n";
}

std::vector<std::string> stores() {
  std::vector<std::string> places{"/var/tmp/sandcell-" + std::to_string(::geteuid())};
  if (auto usual = cell::change_store(); !usual.empty()) {
    places.insert(places.begin(), std::move(usual));
  }
  return places;
}

std::string make_store(const std::vector<std::string>& trees) {
  for (const auto& store : stores()) {
    cell::Route route = cell::trace_path(store);
    const auto overlaps = [&](const std::string& tree) {
      return cell::is_within(route.end, tree) ||
             (route.error == 0 && cell::is_within(tree, route.end));
    };
    // After sudo, HOME can be another user's, who must not find root's directories in it.
    const bool is_anothers = route.error != 0 && ::geteuid() == 0 &&
                             OpenPlace(cell::parent_of(route.end)).look().owner.user != 0;
    if (std::ranges::any_of(trees, overlaps) || is_anothers) {
      continue;
    }
    try {
      route = route.error == 0 ? route : cell::make_directories(store);
    } catch (const common::SystemError&) {
      continue;  // An account without a home.
    }
    if (is_own_private_directory(route.end)) {
      return route.end;
    }
  }
  throw common::Error("there is nowhere to keep the cell's changes",
                      "Set XDG_STATE_HOME to a directory of your own outside the workspace.");
}

std::string_view explain(Reason reason) {
  constexpr std::array kTexts = {"the host would act on it unasked",
                                 "proposed",
                                 "conflict: the host's version stays, this is the cell's",
                                 "conflict: the cell's version stays, this is the host's",
                                 "the host's file is hidden from the cell",
                                 "outside the workspace",
                                 "could not be applied",
                                 "the cell was cut off, and may not have meant it",
                                 "undone"};
  static_assert(kTexts.size() == enum_names(Reason{}).size());
  return kTexts.at(static_cast<size_t>(reason));
}

Session::Session(std::string store, std::string id, bool is_open)
    : store_(std::move(store)), id_(std::move(id)), is_open_(is_open) {
  directory_.reset(::open(path().c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

std::string Session::path() const {
  return common::concat(store_, "/", id_, is_open_ ? kOpenSuffix : "");
}

std::vector<int> Session::descriptors() const {
  std::vector<int> open{directory_.get(), journal_.get(), kept_.get()};
  std::erase(open, -1);
  return open;
}

Session Session::create(const std::string& store, const std::string& id) {
  const auto path = common::concat(store, "/", id, kOpenSuffix);
  // A cell with an id of its own passes through on the way to its layers. The store keeps others
  // out.
  common::check(::mkdir(path.c_str(), S_IRWXU | S_IXGRP | S_IXOTH), "create " + path);
  Session session(store, id, true);
  common::check(::flock(session.fd(), LOCK_EX), "lock " + path);
  session.journal_ =
      common::own(::openat(session.fd(), kJournalName,
                           O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR),
                  "write in " + path);
  session.note(note_line("version", {kJournalVersion}) +
               note_line("started", {std::to_string(precise_time())}));
  return session;
}

std::optional<Session> Session::find(const std::string& store, const std::string& id) {
  for (const bool is_open : {true, false}) {
    if (Session session(store, id, is_open); session.directory_) {
      session.read();
      return session;
    }
  }
  return std::nullopt;
}

std::vector<Session> Session::list(bool only_open) {
  std::vector<Session> sessions;
  for (const auto& place : stores()) {
    const auto store = cell::trace_path(place);
    if (store.error != 0 || !is_own_private_directory(store.end)) {
      continue;
    }
    for (const auto& name : names_in(cell::open_exactly(AT_FDCWD, store.end).get())) {
      const auto id = name.substr(0, name.find('.'));
      if (common::from_hex(id) && (!only_open || name.ends_with(kOpenSuffix))) {
        if (auto session = find(store.end, id)) {
          sessions.push_back(std::move(*session));
        }
      }
    }
  }
  std::ranges::sort(sessions, {}, &Session::started);
  return sessions;
}

std::vector<Session> Session::all() { return list(false); }
std::vector<Session> Session::all_open() { return list(true); }

Time Session::started() const {
  return static_cast<Time>(common::parse_count(notes_.first("started")).value_or(0));
}

void Session::read() {
  Notes all = parse_notes(Place{fd(), kJournalName}.read(kLargestJournal));
  notes_ = {};
  changes_.clear();
  for (auto& line : all.lines) {
    if (line.first == "change") {
      changes_.push_back(parse_change(std::move(line.second)));
      changes_.back().number = changes_.size() - 1;
    } else if (line.first != "drop") {
      notes_.lines.push_back(std::move(line));
    } else if (const auto number = common::parse_count(line.second.at(0));
               number && *number < changes_.size()) {
      changes_[*number].state = Change::State::Dropped;
    }
  }
  if (!notes_.lines.empty() && notes_.first("version") != kJournalVersion) {
    throw common::Error(path() + " was written by a later version of sandcell",
                        "Use that version for its changes.");
  }
}

std::vector<Change> Session::held() const {
  std::vector<Change> held;
  std::ranges::copy_if(changes_, std::back_inserter(held),
                       [](const Change& change) { return change.state == Change::State::Held; });
  return held;
}

bool Session::try_lock() {
  if (::flock(fd(), LOCK_EX | LOCK_NB) != 0 || entry_of(fd()).links == 0) {
    return false;
  }
  is_open_ = is_open_ && ::access(path().c_str(), F_OK) == 0;
  read();
  journal_ = Place{fd(), kJournalName}.open_file(O_WRONLY | O_APPEND);
  if (journal_) {  // A crash can leave half a line.
    const auto text = Place{fd(), kJournalName}.read(kLargestJournal);
    std::ignore = ::ftruncate(journal_.get(), static_cast<off_t>(text.rfind('\n') + 1));
  }
  return true;
}

bool Session::is_closing() {
  if (notes_.all("ended").empty()) {
    read();
  }
  const bool is_held = ::flock(fd(), LOCK_SH | LOCK_NB) != 0;
  ::flock(fd(), LOCK_UN);
  return is_held && !notes_.all("ended").empty();
}

void Session::note(const std::string& lines) {
  const ssize_t count = ::write(journal_.get(), lines.data(), lines.size());
  if (count != std::ssize(lines)) {
    const int error = count < 0 ? errno : ENOSPC;
    const auto whole =
        static_cast<off_t>(entry_of(journal_.get()).size) - std::max<ssize_t>(count, 0);
    std::ignore = ::ftruncate(journal_.get(), whole);
    throw common::SystemError("write in " + path(), error);
  }
  if (!lines.starts_with("change ") && !lines.starts_with("drop ")) {
    std::ranges::move(parse_notes(lines).lines, std::back_inserter(notes_.lines));
  }
}

size_t Session::add(Change change) {
  change.number = changes_.size();
  note(change_line(change));
  return changes_.emplace_back(std::move(change)).number;
}

void Session::drop(size_t number) {
  note(note_line("drop", {std::to_string(number)}));
  changes_.at(number).state = Change::State::Dropped;
  remove_tree(kept(number));
}

Place Session::room_for(size_t number) {
  if (kept(number).directory < 0 && ::mkdirat(fd(), kKeptName, S_IRWXU) != 0) {
    common::throw_errno("write in " + path());
  }
  return kept(number);
}

Place Session::kept(size_t number) const {
  if (!kept_) {
    kept_ = Place{fd(), kKeptName}.open_directory();
  }
  return {kept_.get(), std::to_string(number)};
}

void Session::close() {
  const bool is_needed = std::ranges::any_of(
      changes_, [](const Change& change) { return change.state != Change::State::Dropped; });
  if (is_open_ && is_needed) {
    // From here on, a view that is half removed is not taken for the cell's doing.
    const auto before = path();
    is_open_ = false;
    common::check(::rename(before.c_str(), path().c_str()), "close " + before);
  } else if (!is_needed) {
    ::unlinkat(fd(), kJournalName, 0);
  }
  for (const auto& name : names_in(fd())) {
    if (!is_needed || (name != kJournalName && name != kKeptName)) {
      remove_tree({fd(), name});
    }
  }
  if (!is_needed) {
    ::rmdir(path().c_str());
  }
}

void Session::forget_applied() {
  std::string lines;
  const bool keeps_journal = !held().empty();
  for (Change& change : changes_) {
    if (change.state == Change::State::Applied) {
      change.state = Change::State::Dropped;
      lines += note_line("drop", {std::to_string(change.number)});
    }
  }
  if (keeps_journal && !lines.empty()) {
    note(lines);
    for (const Change& change : changes_) {
      if (change.state == Change::State::Dropped && change.other == Change::Other::Kept) {
        remove_tree(kept(change.number));
      }
    }
  }
  close();
}

uint64_t Session::undo_bytes() const {
  uint64_t bytes = 0;
  for (const Change& change : changes_) {
    if (change.state == Change::State::Applied && change.other == Change::Other::Kept) {
      bytes += common::parse_count(change.detail).value_or(0);
    }
  }
  return bytes;
}

void prune_sessions() {
  size_t count = 0;
  uint64_t bytes = 0;
  auto sessions = Session::all();
  for (Session& session : std::views::reverse(sessions)) {
    if (session.is_open() ||
        std::ranges::count(session.changes(), Change::State::Applied, &Change::state) == 0) {
      continue;
    }
    bytes += session.undo_bytes();
    const bool is_excess = ++count > kMostUndoable || bytes > kMostUndoBytes ||
                           precise_time() - session.started() > kUndoLifetime;
    if (count > 1 && is_excess && session.try_lock()) {
      session.forget_applied();
    }
  }
}

}  // namespace workspace
