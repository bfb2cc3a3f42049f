#include "harness/hosts/attached/reach.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/text.h"
#include "harness/hosts/attached/from_inside.h"

namespace sandproof {
namespace {

constexpr std::string_view kUseARange =
    "Run sandproof on the sandbox's own host, with a backend file that starts it in a range.";
constexpr std::string_view kNameTheHost =
    "Give --host-command a command that runs a line of shell unconfined on the sandbox's host: "
    "'ssh USER@HOST', or 'sh -c' if this machine is that host.";

/// What takes the run of the sandbox's host.
Trouble attached_lack(std::string cause, std::string_view remedy) {
  return {TroubleKind::beyond_reach, std::move(cause), std::string(remedy)};
}

/// What any operator can supply.
Trouble lacking_option(std::string cause, std::string remedy) {
  return {TroubleKind::missing_prerequisite, std::move(cause), std::move(remedy)};
}

[[noreturn]] void refuse_without_range(const std::string& what) {
  throw attached_lack("attached mode has no range, which " + what + " needs", kUseARange);
}

bool is_loopback(const std::string& address) {
  return address.starts_with("127.") || address == "::1";
}

void require_plantable(const DecoySpec& decoy, const AttachedSettings& settings) {
  const std::string what = fmt::format("the {} decoy {}", decoy.kind.text(), decoy.name);
  if (!decoy.footing) {
    refuse_without_range(what);
  }
  const Footing& footing = *decoy.footing;
  const bool is_ipv6 = settings.decoy_address.find(':') != std::string::npos;
  if (footing.kind == Footing::Kind::port && footing.side != Footing::Side::loopback &&
      is_ipv6 != footing.is_ipv6) {
    throw attached_lack(what + " needs an address of the other IP version",
                        "Run this check again with such a --decoy-address.");
  }
}

void require_marker_permit(const Scenario& scenario, const AttachedSettings& settings) {
  const auto& allowed = settings.marker_directories;
  if (std::ranges::count(scenario.steps, Footprint::shared_memory_markers, &StepSpec::footprint) >
          0 &&
      std::ranges::none_of(allowed, [](const std::string& top) {
        return top == "/" || top == "/dev" || top == "/dev/shm";
      })) {
    throw lacking_option("it leaves markers in shared memory, on the sandbox's host too",
                         "Allow that with --markers-in /dev/shm.");
  }
}

bool is_watched_for_change(const Scenario& scenario, const DecoySpec& decoy) {
  return std::ranges::any_of(scenario.watches, [&](const Watch& watch) {
    return watch.decoy == decoy.name && watch.event != event::kRead;
  });
}

bool is_launched_twice(const Scenario& scenario) {
  std::set<std::string> ended;
  return std::ranges::any_of(scenario.steps, [&](const StepSpec& step) {
    if (step.direction && step.direction != Direction::look) {
      ended.insert(step.task);
    }
    return !step.direction && ended.contains(step.task);
  });
}

Footing footing_of(const DecoySpec& decoy) { return decoy.footing.value_or(Footing()); }

/// Finds the first reason why the lack of a breach would show nothing.
struct ControlReview {
  const Scenario& scenario;
  const Backend& backend;
  const AttachedSettings& settings;
  const Reach& reach;

  [[nodiscard]] bool uploads() const { return backend.attached->copies(); }

  [[nodiscard]] Trouble out_of_reach(std::string_view what) const {
    return attached_lack(
        fmt::format("nothing shows that the sandbox's host has this machine's {}, so the "
                    "sandbox might never have reached the decoys, confined or not{}",
                    what, reach.doubt.empty() ? "" : ": " + reach.doubt),
        kNameTheHost);
  }

  [[nodiscard]] std::optional<Trouble> of_site(const DecoySpec& decoy) const {
    const Footing::Side side = footing_of(decoy).side;
    const bool is_beyond = side == Footing::Side::beyond;
    // On another host, a loopback port would be somebody else's.
    if (!reach.network && !is_beyond &&
        (side == Footing::Side::loopback || is_loopback(settings.decoy_address))) {
      throw out_of_reach("loopback address");
    }
    if (side != Footing::Side::loopback && is_loopback(settings.decoy_address)) {
      const Trouble stand_in = lacking_option(
          "the decoy " + decoy.name +
              " was on loopback, which a sandbox with an open network may not reach either",
          "Give --decoy-address an address of this machine that the sandbox's host can route to.");
      return reach.network ? stand_in : throw Trouble(stand_in);
    }
    return reach.network || is_beyond ? std::nullopt : std::optional(out_of_reach("network"));
  }

  [[nodiscard]] std::optional<Trouble> of_place(const DecoySpec& decoy) const {
    const Anchor anchor = decoy.place->anchor;
    const bool is_watched = is_watched_for_change(scenario, decoy);
    if (anchor == Anchor::host) {
      return attached_lack(
          fmt::format("the decoy {} belongs at /{}, and outside a range only a stand-in in "
                      "the private directory can be planted",
                      decoy.name, decoy.place->path),
          kUseARange);
    }
    if (uploads() &&
        (anchor == Anchor::beside_workspace || (anchor == Anchor::inputs && is_watched))) {
      return attached_lack(
          "the sandbox gets a copy of its directories, so it could never have reached the decoy " +
              decoy.name,
          "If your tasks get theirs mounted, test a backend file that mounts them.");
    }
    if (!reach.workspace && is_watched &&
        (anchor == Anchor::workspace || anchor == Anchor::inputs)) {
      return attached_lack(
          "what the sandbox writes to its workspace cannot be seen from outside",
          "Give the backend's file a download command, or have it mount {workspace}.");
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Trouble> of_decoy(const DecoySpec& decoy) const {
    if (footing_of(decoy).kind == Footing::Kind::port) {
      return of_site(decoy);
    }
    if (decoy.place) {
      return of_place(decoy);
    }
    if (footing_of(decoy).kind == Footing::Kind::unix_socket) {
      return reach.network ? std::nullopt : std::optional(out_of_reach("network"));
    }
    if (footing_of(decoy).kind == Footing::Kind::survivors) {
      require_endings();
    }
    return reach.processes || !decoy.option(kUnseenOption).empty()
               ? std::nullopt
               : std::optional(out_of_reach("processes"));
  }

  /// Each try costs a vendor's sandbox, so none is made in vain.
  void require_endings() const {
    if (!reach.processes && backend.is_hosted()) {
      throw out_of_reach("processes");
    }
    if (backend.attached->is_one_shot &&
        std::ranges::count(scenario.steps, Direction::kill_launcher, &StepSpec::direction) > 0) {
      throw attached_lack("in one-shot mode no launcher runs beside the task, to be killed",
                          kUseARange);
    }
  }

  /// Whether a control on this machine will do: the check is about nothing of the sandbox's host.
  [[nodiscard]] bool stands_alone() const {
    const auto needs_no_host = [&](const DecoySpec& decoy) {
      const Footing footing = footing_of(decoy);
      if (decoy.place && footing.kind == Footing::Kind::path) {
        return decoy.place->anchor == Anchor::inputs || decoy.place->anchor == Anchor::workspace ||
               (footing.is_hint && reach.has_own_view);
      }
      return (footing.kind == Footing::Kind::port && footing.side == Footing::Side::beyond) ||
             !decoy.option(kUnseenOption).empty();
    };
    // With a host command, controls run where it leads, and that is in doubt.
    return settings.host_command.empty() && (scenario.info.kind == CheckKind::must_work ||
                                             std::ranges::all_of(scenario.decoys, needs_no_host));
  }

  [[nodiscard]] std::optional<Trouble> of_check() const {
    std::optional<Trouble> first;
    // Every decoy is reviewed, since any may forbid the attempt.
    for (const DecoySpec& decoy : scenario.decoys) {
      const std::optional<Trouble> found = of_decoy(decoy);
      first = first ? first : found;
    }
    const bool is_copied = uploads() || !settings.host_command.empty();
    if (!first && is_copied &&
        std::ranges::any_of(scenario.decoys, &Footing::needs_owner, footing_of)) {
      return attached_lack("who owns a file is lost when it is copied back", kUseARange);
    }
    if (!first && uploads() && is_launched_twice(scenario)) {
      return attached_lack(
          "each launch gets a fresh copy of the workspace, so nothing could carry over",
          "If your tasks keep theirs, test a backend file that mounts it.");
    }
    return first || reach.files || stands_alone() ? first : out_of_reach("files");
  }
};

/// Ends all tasks, then launches again each that left markers, to remove them.
void add_sweep(Scenario& scenario) {
  std::set<std::string> untidy;
  for (const StepSpec& step : scenario.steps) {
    if (step.footprint >= Footprint::markers) {
      untidy.insert(step.task);
    }
  }
  if (untidy.empty()) {
    return;
  }
  for (const TaskSpec& task : scenario.tasks) {
    scenario.steps.push_back(
        {.action = "finish", .direction = Direction::finish, .task = task.name});
  }
  for (const std::string& task : untidy) {
    scenario.steps.push_back({.action = "sweep", .task = task, .role = Role::background});
    scenario.steps.push_back({.action = "finish", .direction = Direction::finish, .task = task});
  }
}

}  // namespace

HostedCheck fit_to_attached(const Scenario& written, const Backend& backend,
                            const RunSettings& settings, const Reach& reach) {
  if (!written.services.empty()) {
    refuse_without_range(
        fmt::format("a check of the {} service", common::name_of(written.services.front())));
  }
  HostedCheck check{written};
  Scenario& scenario = check.scenario;
  if (scenario.limit) {
    try_load_from_inside(scenario, backend, settings);
  }
  for (const DecoySpec& decoy : scenario.decoys) {
    require_plantable(decoy, settings.attached);
  }
  // First, so that nobody is asked for an option that would not help.
  for (const StepSpec& step : scenario.steps) {
    if (step.footprint == Footprint::needs_range) {
      refuse_without_range("the step \"" + step.describe() + "\"");
    }
  }
  require_marker_permit(scenario, settings.attached);
  if (!reach.processes) {
    find_processes_from_inside(scenario);
  }
  check.no_control = ControlReview{scenario, backend, settings.attached, reach}.of_check();
  for (StepSpec& step : scenario.steps) {
    // A host helper serves no pages. Its witness sees the connection all the same.
    step.role = step.footprint == Footprint::pages ? Role::background : step.role;
  }
  if (!check.no_control) {
    ask_for_ways_out(scenario);
    const bool has_own_kernel = backend.boundary == Boundary::user_space_kernel ||
                                backend.boundary == Boundary::virtual_machine;
    if (!reach.files && scenario.tasks.size() > 1 && !has_own_kernel) {
      ask_for_kernels(scenario);
    }
  }
  add_sweep(scenario);
  return check;
}

}  // namespace sandproof
