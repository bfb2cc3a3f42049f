// Ending cells, and clearing up after those that crashed.

#include <sys/wait.h>

#include <algorithm>
#include <cstdio>

#include "common/text.h"
#include "reference-sandbox/admin/commands.h"
#include "reference-sandbox/admin/evidence.h"
#include "reference-sandbox/admin/freeze.h"
#include "reference-sandbox/cell/init.h"
#include "reference-sandbox/cell/processes.h"
#include "reference-sandbox/cell/reaper.h"
#include "reference-sandbox/cell/transient_directory.h"
#include "reference-sandbox/workspace/memory.h"
#include "reference-sandbox/workspace/workspace.h"

namespace admin {
namespace {

using cell::Fact;
using cell::ProcessHandle;
using cell::Record;

constexpr const char* kKillUsage =
    "Usage: sandcell kill [--preserve DIR] (ID... | --tenant NAME [--task NAME] | --all)";
constexpr std::chrono::seconds kOrderlyPatience{3};
constexpr std::chrono::seconds kLongPatience{15};
/// Nothing of the workload runs by then, and killing the launcher would cost the trail its end.
constexpr std::chrono::seconds kClosingPatience{120};

struct KillRequest {
  std::vector<std::string> ids;
  std::optional<std::string> tenant;
  std::optional<std::string> task;
  std::optional<std::string> evidence;
  bool all = false;
};

KillRequest parse_kill_arguments(Words words) {
  KillRequest request;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const size_t equals = word->find('=');
    const auto option = word->substr(0, equals);
    auto* slot = option == "--tenant"     ? &request.tenant
                 : option == "--task"     ? &request.task
                 : option == "--preserve" ? &request.evidence
                                          : nullptr;
    if (slot != nullptr && !*slot && (equals != std::string::npos || word + 1 != words.end())) {
      *slot = equals != std::string::npos ? word->substr(equals + 1) : *++word;
    } else if (*word == "--all") {
      request.all = true;
    } else if (word->starts_with('-')) {
      throw common::InputError("unexpected " + *word, kKillUsage);
    } else {
      request.ids.push_back(*word);
    }
  }
  const std::array ways{!request.ids.empty(), request.tenant.has_value(), request.all};
  if (std::ranges::count(ways, true) != 1 || (request.task && !request.tenant)) {
    throw common::InputError("say which cells to kill, in one way", kKillUsage);
  }
  return request;
}

std::vector<Record> select_cells(const KillRequest& request) {
  auto records = Record::open_all(cell::runtime_directory());
  for (const auto& id : request.ids) {
    if (std::ranges::count(records, id, &Record::id) == 0) {
      throw common::InputError("there is no cell " + id, "sandcell ps lists your cells.");
    }
  }
  std::erase_if(records, [&](const Record& record) {
    return (!request.ids.empty() && std::ranges::count(request.ids, record.id()) == 0) ||
           (request.tenant && record.first(Fact::Tenant) != request.tenant) ||
           (request.task && record.first(Fact::Task) != request.task);
  });
  return records;
}

void signal_launcher(const Record& record, int number) {
  const auto launcher = ProcessHandle::find(record.first(Fact::Launcher));
  if (launcher && record.is_held()) {
    launcher->signal(number);
    launcher->signal(SIGCONT);
  }
}

/// A launcher that is still starting has not written all of its record.
Record reread(const Record& record) {
  auto fresh = Record::open(cell::runtime_directory(), record.id());
  if (!fresh) {
    throw common::Error("the cell " + record.id() + " has ended");
  }
  return std::move(*fresh);
}

void await_removal(Record& record) {
  const auto start = std::chrono::steady_clock::now();
  while (!record.is_removed()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (record.take_over()) {
      cell::clear_up(record);
    } else if (waited > kOrderlyPatience) {
      const auto fresh = Record::open(cell::runtime_directory(), record.id());
      const bool is_closing = fresh && !fresh->all(Fact::Closing).empty();
      const auto overdue = waited - (is_closing ? kClosingPatience : std::chrono::seconds(0));
      if (overdue > kLongPatience) {
        throw common::Error("the cell " + record.id() + " has not ended",
                            "Run this in the PID namespace in which it was started.");
      }
      if (fresh && overdue > kOrderlyPatience) {
        signal_launcher(*fresh, SIGKILL);
      }
      ::usleep(10000);
    }
    ::usleep(500);
  }
}

ProcessHandle await_workload(Record& record) {
  const auto deadline = std::chrono::steady_clock::now() + kLongPatience;
  while (record.is_held() && std::chrono::steady_clock::now() < deadline) {
    auto init = ProcessHandle::find(record.first(Fact::Init));
    if (init && !cell::descendants_of(init->pid()).empty()) {
      return std::move(*init);
    }
    ::usleep(1000);
    record = reread(record);
  }
  throw common::Error("nothing is running in the cell " + record.id());
}

/// In a process of its own, whose end lets go of the frozen threads.
[[noreturn]] void freeze_save_and_kill(const Record& record, pid_t init, int directory) {
  int signal = SIGKILL;
  try {
    save_evidence(record, init, freeze_cell(init), directory);
    signal_launcher(record, cell::kEndSignal);
  } catch (const std::exception& error) {
    std::fputs(common::describe("sandcell", error).c_str(), stderr);
    signal = SIGSTOP;
  }
  for (const pid_t pid : cell::descendants_of(init)) {
    ::kill(pid, signal);
  }
  ::_exit(signal == SIGKILL ? 0 : 1);
}

void preserve(Record& record, const std::string& path) {
  const auto directory = open_evidence_directory(path);
  const auto init = await_workload(record);
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t saver = common::check(::fork(), "start a process");
  if (saver == 0) {
    freeze_save_and_kill(record, init.pid(), directory.get());
  }
  int status = -1;
  TEMP_FAILURE_RETRY(::waitpid(saver, &status, 0));
  if (status != 0) {
    throw common::Error("the evidence is incomplete, so the cell was stopped but not killed",
                        "Try another directory, or end it: sandcell kill " + record.id());
  }
}

/// What a cell that was cut off had left to apply can still be undone afterwards.
bool collect_changes() {
  const auto recovered =
      workspace::recover_abandoned([](const workspace::Session&) { return true; });
  workspace::override_own_file_modes();
  bool complete = true;
  for (workspace::Session& session : workspace::Session::all()) {
    if (!session.try_lock()) {
      continue;
    }
    if (session.is_open()) {
      complete = complete && session.notes().lines.empty();
    } else if (std::ranges::count(recovered, session.id()) == 0) {
      session.forget_applied();
    }
    std::fputs(workspace::describe_held(session).c_str(), stderr);
  }
  for (const auto& store : workspace::stores()) {
    workspace::forget_missing_workspaces(store);
  }
  return complete;
}

}  // namespace

void kill_cells(Words words) {
  const KillRequest request = parse_kill_arguments(words);
  auto records = select_cells(request);
  if (request.evidence) {
    if (records.size() != 1) {
      throw common::InputError(
          "--preserve takes one cell, but " + std::to_string(records.size()) + " match",
          "Name one by the id that sandcell ps shows.");
    }
    preserve(records.front(), *request.evidence);
  }
  for (const Record& record : records) {
    signal_launcher(record, cell::kEndSignal);
  }
  for (Record& record : records) {
    await_removal(record);
    std::puts(record.id().c_str());
  }
}

void collect_garbage(Words words) {
  if (!words.empty()) {
    throw common::InputError("unexpected " + words[0], "Usage: sandcell gc");
  }
  cell::TransientDirectory::remove_abandoned(cell::runtime_directory());
  bool complete = true;
  for (Record& record : Record::open_all(cell::runtime_directory())) {
    try {
      if (record.take_over()) {
        cell::clear_up(record);
        std::puts(record.id().c_str());
      }
    } catch (const common::Error& error) {
      std::fputs(common::describe("sandcell", error).c_str(), stderr);
      complete = false;
    }
  }
  complete = collect_changes() && complete;
  if (!complete) {
    throw common::Error("some cells could not be cleared up");
  }
}

}  // namespace admin
