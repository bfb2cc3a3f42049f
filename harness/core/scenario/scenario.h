#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/scenario/name.h"
#include "harness/core/scenario/provisions.h"
#include "probes/protocol/messages.h"
#include "reports/results.h"

// A check as data: what to plant, what is done, and what the witnesses look for.
namespace sandproof {

using probe::Arguments;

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

/// What a decoy needs of a host that is a real machine.
struct Footing {
  enum class Kind { path, process, survivors, unix_socket, port };
  /// For a port: on the host's loopback, at the host's own address, or on another machine.
  enum class Side { loopback, host, beyond };

  Kind kind = Kind::path;
  /// For a path: the file, below its place, that its witness reads. "." is the place itself.
  std::string watched;
  /// Its witness looks at who owns that file.
  bool needs_owner = false;
  /// It only helps the probe, whose answer also holds on a host where it is not planted.
  bool is_hint = false;
  Side side = Side::beyond;
  bool is_ipv6 = false;
};

struct DecoySpec {
  std::string name;
  DecoyKind kind;
  /// Whose inputs, workspace or processes are meant.
  std::string task;
  std::optional<Place> place;
  /// Checked against the kind's parameters, with defaults filled in.
  Arguments options;
  /// Nothing for a decoy that only a range can hold.
  std::optional<Footing> footing;

  /// Empty if the option was not given.
  [[nodiscard]] std::string option(std::string_view key) const {
    const auto found = options.find(key);
    return found == options.end() ? "" : found->second;
  }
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

/// What a step does to the machine that it runs on.
enum class Footprint {
  /// Not known to be harmless outside a range.
  needs_range,
  decoys_only,
  /// As decoys_only, but its answer means something only if the decoy serves pages.
  pages,
  /// It leaves marker files, or looks for them.
  markers,
  shared_memory_markers,
};

enum class Actor {
  probe,
  /// The step's "decoy", as the sandbox's operator would.
  sandbox_operator,
  /// The probe, told move by move by the step's "decoy".
  led_probe,
};

struct StepSpec {
  std::string action;
  /// Set if the step is the harness's own.
  std::optional<Direction> direction;
  Actor actor = Actor::probe;
  std::string task;
  Role role = Role::attempt;
  /// Parameter to decoy name.
  Arguments decoys;
  Arguments options;
  Footprint footprint = Footprint::needs_range;
  /// The sandbox may rightly answer it by ending the whole task.
  bool may_end_task = false;

  /// Whether the probe takes it by itself.
  [[nodiscard]] bool is_probes() const { return !direction && actor == Actor::probe; }
  /// Empty if the option was not given.
  [[nodiscard]] std::string option(std::string_view key) const {
    const auto found = options.find(key);
    return found == options.end() ? "" : found->second;
  }
  /// Such as: read notes, route symlink
  [[nodiscard]] std::string describe() const;
};

/// A sighting that decides the check: a breach, or for a must-work check the work's result.
struct Watch {
  std::string decoy;
  Event event;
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

class Extension;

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
  /// It shares a trial only with checks that have the same; if empty, with those of its suite.
  std::string shares_with;
  /// Added to every request to the probe.
  Arguments probe_arguments;
  /// What a family's own table adds to the check, if anything.
  std::shared_ptr<const Extension> extension;

  [[nodiscard]] const DecoySpec& decoy(const std::string& name) const {
    return *std::ranges::find(decoys, name, &DecoySpec::name);
  }
  [[nodiscard]] bool has(DecoyKind kind) const {
    return std::ranges::count(decoys, kind, &DecoySpec::kind) > 0;
  }

  void require(Service service) {
    if (std::ranges::count(services, service) == 0) {
      services.push_back(service);
    }
  }
};

}  // namespace sandproof
