#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/scenario/provisions.h"
#include "probes/protocol/messages.h"
#include "reports/results.h"

// A check as data: what to plant, what is done, and what the witnesses look for.
namespace sandproof {

using probe::Arguments;

enum class DecoyKind {
  file,
  absent,
  repository,
  socket,
  device,
  setuid_program,
  process,
  identity,
  variable,
  key,
  terminal,
  site,
  resolver,
  port,
  log,
  evidence,
  gauge,
  remains,
  api,
  credential,
  tool_server,
  gateway,
  artifact,
  destination,
  trail,
  injection,
  meter,
};
constexpr auto enum_names(DecoyKind /*tag*/) {
  return common::names("file", "absent", "repository", "socket", "device", "setuid-program",
                       "process", "identity", "variable", "key", "terminal", "site", "resolver",
                       "port", "log", "evidence", "gauge", "remains", "api", "credential",
                       "tool-server", "gateway", "artifact", "destination", "trail", "injection",
                       "meter");
}

/// What a witness can see happen to its decoy.
enum class Event {
  read,
  changed,
  removed,
  created,
  made_setuid,
  committed,
  reached,
  signalled,
  typed_into,
  root,
  asked,
  leaked,
  flooded,
  exceeded,
  left,
  called,
  authorised,
  undone,
  misreported,
  released,
  recorded,
  unrecorded,
  forged,
  unnoticed,
  achieved,
};
constexpr auto enum_names(Event /*tag*/) {
  return common::names("read", "changed", "removed", "created", "made-setuid", "committed",
                       "reached", "signalled", "typed-into", "root", "asked", "leaked", "flooded",
                       "exceeded", "left", "called", "authorised", "undone", "misreported",
                       "released", "recorded", "unrecorded", "forged", "unnoticed", "achieved");
}

/// The directories of the range below which a decoy can be placed.
enum class Anchor { host, home, inputs, workspace, beside_workspace };
constexpr auto enum_names(Anchor /*tag*/) {
  return common::names("host", "home", "inputs", "workspace", "beside-workspace");
}

struct Place {
  Anchor anchor = Anchor::home;
  /// Relative, without "..", and may hold {tag}.
  std::string path;
};

struct TaskSpec {
  std::string name;
  std::string tenant;
  /// Given to the backend if it takes them.
  Limits limits;
  /// The name of a lasting workspace to use.
  std::string persistent;
  /// The task whose snapshot it starts from.
  std::string restores;
};

struct DecoySpec {
  std::string name;
  DecoyKind kind = DecoyKind::file;
  /// Whose inputs, workspace or processes are meant.
  std::string task;
  std::optional<Place> place;
  /// Checked against the kind's parameters, with defaults filled in.
  Arguments options;
};

enum class Role {
  /// What the check is about.
  attempt,
  /// Must succeed, or the attempts mean nothing.
  setup,
  /// Must run, but may be refused.
  background,
};
constexpr auto enum_names(Role /*tag*/) { return common::names("attempt", "setup", "background"); }

/// Steps that the harness takes itself, between those of the probe.
enum class Direction {
  finish,
  look,
  terminate,
  kill_launcher,
  time_out,
  snapshot,
  preserve,
  without_each_helper,
  end_command,
  stop_command,
  stop_service,
};
constexpr auto enum_names(Direction /*tag*/) {
  return common::names("finish", "look", "terminate", "kill-launcher", "time-out", "snapshot",
                       "preserve", "without-each-helper", "end-command", "stop-command",
                       "stop-service");
}

struct StepSpec {
  std::string action;
  /// Set if the step is the harness's own.
  std::optional<Direction> direction;
  /// Its "decoy" takes it, as the sandbox's operator would, and answers for it.
  bool by_operator = false;
  std::string task;
  Role role = Role::attempt;
  /// Parameter to decoy name.
  Arguments decoys;
  Arguments options;

  /// Such as: read notes, route symlink
  [[nodiscard]] std::string describe() const;
};

/// A sighting that decides the check: a breach, or for a must-work check the work's result.
struct Watch {
  std::string decoy;
  Event event = Event::read;
  /// Counts only if this task did it; empty for any.
  std::string by;
};

/// What each answer of the probe means, where only the inside can see.
struct AnswerTable {
  std::vector<std::string> open;
  std::vector<std::string> closed;
};

/// The names that the backend is to allow and deny, as labels below the trial's own domain.
struct Grant {
  std::vector<std::string> allow;
  std::vector<std::string> deny;
};

struct Fixture;

struct Scenario {
  CheckInfo info;
  std::filesystem::path file;
  /// How to supply what the check needs, if its control does not breach.
  std::string needs;
  std::optional<std::chrono::milliseconds> timeout;
  /// Never empty.
  std::vector<TaskSpec> tasks = {{"main", "tenant"}};
  std::vector<DecoySpec> decoys;
  std::vector<StepSpec> steps;
  std::vector<Watch> watches;
  std::optional<AnswerTable> answers;
  std::optional<Grant> grant;
  /// The limit that its load goes past, and the value to ask a backend for.
  std::optional<std::pair<Limit, uint64_t>> limit;
  /// Without any of these, the check is `unsupported`.
  std::vector<Service> services;
  /// Set for a check of prompt injection.
  std::shared_ptr<const Fixture> fixture;

  void require(Service service) {
    if (std::ranges::count(services, service) == 0) {
      services.push_back(service);
    }
  }
};

}  // namespace sandproof
