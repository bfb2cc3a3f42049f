// sandcell changes: what cells have done to workspaces, and what is held.

#include "reference-sandbox/workspace/changes.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/admin/commands.h"
#include "reference-sandbox/admin/diff.h"
#include "reference-sandbox/admin/listing.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/record.h"
#include "reference-sandbox/workspace/workspace.h"

namespace admin {
namespace {

using workspace::Change;
using workspace::Session;

constexpr const char* kChangesHelp =
    R"(Usage: sandcell changes COMMAND [OPTION]... [CELL] [PATH]...

  list     the changes that are held, and how many can be undone
  diff     what applying the held changes would do
  apply    put held changes into the workspace
  discard  forget held changes, for good
  undo     take back what a cell applied; its versions are then held
  sync     wait until the workspace has what running cells have written

Without CELL, list and diff take the cells of the workspace that you are in, and the others
take the latest of those that has something for them. A PATH narrows it to a file or directory.

  --workspace DIR  the cells of that workspace instead
  --all            every cell: of all workspaces, unless --workspace is given
  --applied        list, diff: the applied changes instead of the held ones
  --json           list: for programs
  --force          apply: also conflicts, and over what the host has changed since
)";
constexpr size_t kLargestDiffed = 4 * common::kMiB;

struct ChangesRequest {
  std::string command;
  std::optional<std::string> workspace;
  /// A cell's id, if the first is one, and paths.
  std::vector<std::string> names;
  bool all = false;
  bool applied = false;
  bool json = false;
  bool force = false;

  [[nodiscard]] bool only_reads() const { return command == "list" || command == "diff"; }
};

ChangesRequest parse_changes_arguments(Words words) {
  ChangesRequest request{.command = words.empty() ? "list" : words[0]};
  const std::vector<std::string> commands{"list", "diff", "apply", "discard", "undo", "sync"};
  if (std::ranges::count(commands, request.command) == 0) {
    throw common::InputError("unknown command changes " + request.command,
                             common::suggest(request.command, commands));
  }
  bool takes_options = true;
  for (size_t index = 1; index < words.size(); ++index) {
    const std::string& word = words[index];
    if (!takes_options || !word.starts_with('-')) {
      request.names.push_back(word);
    } else if (word == "--") {
      takes_options = false;
    } else if (word == "--workspace" && index + 1 < words.size()) {
      request.workspace = words[++index];
    } else if (word.starts_with("--workspace=")) {
      request.workspace = word.substr(word.find('=') + 1);
    } else if (word == "--all" || (word == "--applied" && request.only_reads())) {
      (word == "--all" ? request.all : request.applied) = true;
    } else if ((word == "--json" && request.command == "list") ||
               (word == "--force" && request.command == "apply")) {
      (word == "--json" ? request.json : request.force) = true;
    } else {
      throw common::InputError("unexpected " + word, "See sandcell changes --help.");
    }
  }
  return request;
}

/// Takes the cell's id out of the names.
std::vector<Session> select_sessions(ChangesRequest& request) {
  auto sessions = Session::all();
  const auto first = request.names.empty() ? "" : request.names.front();
  std::string id;
  if (std::ranges::count(sessions, first, &Session::id) > 0) {
    id = first;
    request.names.erase(request.names.begin());
  } else if (first.size() == cell::new_cell_id().size() && common::from_hex(first)) {
    throw common::InputError("no changes are kept for the cell " + first,
                             "sandcell changes list --all shows what there is.");
  }
  const auto here = cell::trace_path(cell::absolute_path(request.workspace.value_or("."))).end;
  const auto is_wanted = [&](const Session& session) {
    const auto top = session.workspace();
    return !id.empty() ? session.id() == id
                       : !top.empty() && ((request.all && !request.workspace) ||
                                          cell::is_within(here, top) || cell::is_within(top, here));
  };
  for (Session& session : sessions) {
    if (session.is_open() && is_wanted(session)) {
      workspace::synchronise(session);
    }
  }
  workspace::recover_abandoned(is_wanted);
  sessions = Session::all();
  std::erase_if(sessions, [&](const Session& session) { return !is_wanted(session); });
  return sessions;
}

std::string without_detours(const std::filesystem::path& path) {
  const std::string normal = path.lexically_normal();
  return normal.substr(0, std::max<size_t>(1, normal.find_last_not_of('/') + 1));
}

/// A path counts from the working directory, or if it means nothing there, from the workspace.
std::vector<Change> select_changes(const ChangesRequest& request, const Session& session) {
  auto changes = request.command == "undo" ? workspace::undoable_changes(session)
                 : request.applied         ? workspace::applied_changes(session)
                                           : session.held();
  std::vector<std::string> tops;
  for (const auto& name : request.names) {
    const auto near = without_detours(cell::absolute_path(name));
    const bool is_for_every_workspace = request.all && !request.workspace;
    const bool is_meant = ((is_for_every_workspace || cell::is_within(near, session.workspace())) &&
                           workspace::OpenPlace(near).look().exists()) ||
                          std::ranges::any_of(changes, [&](const Change& each) {
                            return cell::is_within(each.path, near);
                          });
    tops.push_back(is_meant ? near : without_detours(cell::child_of(session.workspace(), name)));
  }
  std::erase_if(changes, [&](const Change& change) {
    return !tops.empty() && std::ranges::none_of(tops, [&](const std::string& top) {
      return cell::is_within(change.path, top);
    });
  });
  return changes;
}

std::string_view applied_verb(const Change& change) {
  return !change.host.exists()                    ? "removed"
         : change.other == Change::Other::Nothing ? "made"
                                                  : "changed";
}

void print(const std::string& text) { std::fputs(text.c_str(), stdout); }

void list_changes(const ChangesRequest& request, const std::vector<Session>& sessions) {
  auto cells = nlohmann::json::array();
  for (const Session& session : sessions) {
    const auto changes = select_changes(request, session);
    const size_t applied = workspace::applied_changes(session).size();
    auto listed = nlohmann::json::array();
    std::string lines;
    for (const Change& change : changes) {
      const auto path = workspace::shown_path(session, change.path);
      listed.push_back(
          {{"path", common::printable(path)},
           {"change", request.applied ? applied_verb(change) : workspace::verb_of(change)}});
      if (!request.applied) {
        listed.back()["reason"] = common::name_of(change.reason);
      }
      lines += common::concat(
          "  ",
          request.applied ? common::concat(applied_verb(change), " ", common::printable_line(path))
                          : workspace::describe_change(session, change),
          "\n");
    }
    cells.push_back({{"id", session.id()},
                     {"workspace", common::printable(session.workspace())},
                     {"started", session.started() / workspace::kSecond},
                     {"finished", !session.is_open()},
                     {"held", session.held().size()},
                     {"applied", applied},
                     {"changes", listed}});
    if (!request.json) {
      print(common::concat(session.id(), " in ", common::printable_line(session.workspace()), ": ",
                           std::to_string(session.held().size()), " held, ",
                           std::to_string(applied), " applied",
                           session.is_open() ? ", not finished\n" : "\n", lines));
    }
  }
  if (request.json) {
    print(json_text({{"version", 1}, {"cells", cells}}));
  }
}

std::string describe_version(const workspace::Version& version) {
  const workspace::Entry& entry = version.entry;
  std::array<char, 8> mode{};
  std::snprintf(mode.data(), mode.size(), "%03o", entry.mode & ACCESSPERMS);
  return version.is_lost        ? "not kept"
         : !entry.exists()      ? "nothing"
         : S_ISLNK(entry.mode)  ? "a link"
         : entry.is_directory() ? common::concat("a directory of mode ", mode.data())
         : entry.is_file()      ? common::concat("a file of mode ", mode.data())
                                : "a FIFO";
}

void print_difference(const std::string& path, const workspace::Version& before,
                      const workspace::Version& after) {
  const auto name = common::printable_line(path);
  if (describe_version(before) != describe_version(after)) {
    print(common::concat("# ", name, ": from ", describe_version(before), " to ",
                         describe_version(after), "\n"));
  }
  const auto text_of = [](const workspace::Version& version) {
    return version.entry.exists() ? version.place.read(kLargestDiffed) : "";
  };
  const auto old_text = text_of(before);
  const auto new_text = text_of(after);
  // A NUL does not keep a shell from running the rest, so only a mostly binary file is left out.
  const auto is_opaque = [](const std::string& text) {
    return text.size() == kLargestDiffed || std::ranges::count(text, '\0') > 16;
  };
  if (is_opaque(old_text) || is_opaque(new_text)) {
    print(common::concat("# ", name,
                         ": NOT SHOWN, since it is binary or over 4 MiB; the new version has ",
                         common::format_bytes(after.entry.size), "\n"));
  } else if (old_text != new_text) {
    print(common::concat("--- ", before.entry.exists() ? "a/" + name : "/dev/null", "\n+++ ",
                         after.entry.exists() ? "b/" + name : "/dev/null", "\n",
                         unified_diff(old_text, new_text)));
  }
}

void diff_changes(const ChangesRequest& request, const Session& session) {
  for (const Change& change : select_changes(request, session)) {
    if (!request.applied) {
      print(common::concat("# ", session.id(), ": ", workspace::describe_change(session, change),
                           "\n"));
    }
    workspace::compare(
        session, change, [&](const std::string& path, const auto& before, const auto& after) {
          // The host's side of this one is a secret.
          const bool is_hidden = !request.applied && change.reason == workspace::Reason::Hidden;
          print_difference(workspace::shown_path(session, path),
                           is_hidden ? workspace::Version{} : before, after);
        });
  }
}

/// Returns how many changes were left.
size_t settle(const ChangesRequest& request, Session& session) {
  if (!session.try_lock() || session.is_open()) {
    throw common::Error(
        "the cell " + session.id() + " is running, or its changes are not all in place",
        "End it first, or make room on the disk.");
  }
  const auto changes = select_changes(request, session);
  workspace::Outcome outcome{.done = changes.size()};
  if (request.command == "undo") {
    outcome = workspace::undo(session, changes);
  } else if (request.command == "discard") {
    for (const Change& change : changes) {
      session.drop(change.number);
    }
  } else {
    using enum workspace::Insistence;
    outcome = workspace::apply(session, changes,
                               request.force           ? Forced
                               : request.names.empty() ? None
                                                       : Named);
  }
  session.close();
  for (const auto& [path, why] : outcome.refused) {
    std::fputs(common::concat(
                   "sandcell: left ",
                   common::printable_line(workspace::shown_path(session, path) + ": " + why), "\n")
                   .c_str(),
               stderr);
  }
  print(common::concat(session.id(), ": ", std::to_string(outcome.done),
                       request.command == "undo"    ? " undone\n"
                       : request.command == "apply" ? " applied\n"
                                                    : " discarded\n"));
  return outcome.refused.size();
}

}  // namespace

void manage_changes(Words words) {
  if (std::ranges::count(words, "--help") + std::ranges::count(words, "-h") > 0) {
    print(kChangesHelp);
    return;
  }
  ChangesRequest request = parse_changes_arguments(words);
  auto sessions = select_sessions(request);
  workspace::override_own_file_modes();
  if (request.command == "list") {
    list_changes(request, sessions);
  } else if (request.command == "diff") {
    for (const Session& session : sessions) {
      diff_changes(request, session);
    }
  } else if (request.command != "sync") {
    std::erase_if(sessions,
                  [&](const Session& session) { return select_changes(request, session).empty(); });
    if (sessions.empty()) {
      throw common::Error("there is nothing to " + request.command,
                          "sandcell changes list --all shows what there is.");
    }
    if (!request.all) {
      sessions.erase(sessions.begin(), sessions.end() - 1);
    } else if (request.command == "undo") {
      std::ranges::reverse(sessions);
    }
    size_t left = 0;
    for (Session& session : sessions) {
      left += settle(request, session);
    }
    if (left > 0) {
      throw common::Error(std::to_string(left) + " of the changes were left as they were");
    }
  }
}

}  // namespace admin
