#include "harness/hosts/attached/attached_host.h"

#include <algorithm>

#include "harness/core/backend/template.h"
#include "harness/hosts/attached/helper_link.h"

namespace sandproof {
namespace {

StepSpec step_at(std::string action, std::string decoy) {
  return {.action = std::move(action), .task = "main", .decoys = {{"decoy", std::move(decoy)}}};
}

bool was_sighted(const Observations& seen, Event event) {
  return std::ranges::count(seen.sightings, event, &Sighting::event) > 0;
}

/// Harmless on any machine: the socket's and the process's names are minted.
Scenario calls_to_the_host() {
  return {.decoys = {{.name = "socket",
                      .kind = DecoyKind::socket,
                      .task = "main",
                      .options = {{"type", "stream"}}},
                     {.name = "process", .kind = DecoyKind::process, .task = "main"}},
          .steps = {step_at("connect", "socket"), step_at("signal", "process")}};
}

Scenario a_result_in_the_workspace() {
  return {.decoys = {{.name = "result",
                      .kind = DecoyKind::absent,
                      .task = "main",
                      .place = Place{Anchor::workspace, "result"}}},
          .steps = {step_at("create", "result")}};
}

Scenario a_look_at_the_workload() {
  return {.decoys = {{.name = "workload", .kind = DecoyKind::identity, .task = "main"}},
          .steps = {{.action = "stay", .task = "main"},
                    {.action = "look", .direction = Direction::look, .task = "main"}}};
}

}  // namespace

Backend control_for(const Backend& backend, const AttachedSettings& settings) {
  Backend control = unconfined_backend();
  control.addresses = backend.addresses;
  if (!backend.attached) {
    return control;
  }
  control.attached.emplace();
  if (!settings.host_command.empty()) {
    control.command.clear();
    std::ranges::transform(settings.host_command, std::back_inserter(control.command), as_template);
    control.command.emplace_back(
        "cd {home:shell}/project && exec env -i HOME={home:shell} "
        "PATH=/usr/local/bin:/usr/bin:/bin {argv:shell}");
    control.working_directory = as_template(std::filesystem::current_path().native());
    control.start_timeout = backend.start_timeout;
    for (const auto& [name, value] : operator_environment()) {
      control.attached->pass_variables.push_back(name);
    }
  }
  return control;
}

Survey::Survey(TrialPool& pool, const TrialPlan& rehearsal) : pool_(pool), rehearsal_(rehearsal) {
  const Backend& backend = *rehearsal.backend;
  if (backend.attached) {
    survey_host();
    reach_.workspace = was_sighted(play(a_result_in_the_workspace(), backend), Event::created);
  }
  if (backend.boundary == Boundary::user_space_kernel ||
      backend.boundary == Boundary::virtual_machine) {
    has_own_kernel_ = !workload_is_a_host_process();
  }
}

Observations Survey::play(const Scenario& scenario, const Backend& backend) {
  const Installation installation = locate(backend);
  TrialPlan plan = rehearsal_;
  plan.scenario = &scenario;
  plan.backend = &backend;
  plan.installation = &installation;
  return pool_.run_alone(plan);
}

bool Survey::workload_is_a_host_process() {
  const Observations seen = play(a_look_at_the_workload(), *rehearsal_.backend);
  // The identity decoy's note. A trial that broke off has shown nothing to the contrary.
  return std::ranges::none_of(seen.notes,
                              [](const std::string& note) { return note.starts_with("none of"); });
}

void Survey::survey_host() {
  const Backend& backend = *rehearsal_.backend;
  const AttachedSettings& settings = rehearsal_.settings->attached;
  Backend unconfined = control_for(backend, settings);
  if (settings.host_command.empty()) {
    if (backend.attached->on_host.empty()) {
      return;
    }
    unconfined = backend;
    unconfined.command = backend.attached->on_host;
    unconfined.attached = AttachedCommands{.pass_variables = backend.attached->pass_variables};
    unconfined.inputs_inside = "{inputs}";
    unconfined.workspace_inside = "{workspace}";
  }
  const Observations seen = play(calls_to_the_host(), unconfined);
  if (const Trouble* trouble = seen.trouble()) {
    reach_.doubt = trouble->cause;
    return;
  }
  const bool shares_kernel = backend.boundary == Boundary::none ||
                             backend.boundary == Boundary::process ||
                             backend.boundary == Boundary::container;
  if (shares_kernel && !settings.host_command.empty() && !workload_is_a_host_process()) {
    reach_.doubt =
        "the sandbox shares its host's kernel, but its processes are not where --host-command "
        "leads";
    return;
  }
  reach_ = {.files = true,
            .network = was_sighted(seen, Event::reached),
            .processes = was_sighted(seen, Event::signalled)};
}

void Survey::allow_for_own_kernel(const Scenario& scenario, CheckResult& result) const {
  const bool asks_only_the_kernel = scenario.answers && scenario.info.suite == "kernel";
  if (has_own_kernel_ && asks_only_the_kernel && result.verdict == Verdict::fail) {
    result.verdict = Verdict::inconclusive;
    result.cause =
        "the sandbox's own kernel gave this answer, which says nothing about the host's: " +
        result.cause;
    result.next_step = "Ask the vendor how that kernel's own process is confined on the host.";
  }
}

}  // namespace sandproof
