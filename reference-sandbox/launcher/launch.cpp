#include "reference-sandbox/launcher/launch.h"

#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/cell/delegation.h"
#include "reference-sandbox/cell/home.h"
#include "reference-sandbox/cell/host_id.h"
#include "reference-sandbox/cell/identity.h"
#include "reference-sandbox/cell/init.h"
#include "reference-sandbox/cell/processes.h"
#include "reference-sandbox/cell/published_ports.h"
#include "reference-sandbox/cell/reaper.h"
#include "reference-sandbox/cell/service_processes.h"
#include "reference-sandbox/cell/supervisor.h"
#include "reference-sandbox/cell/system_paths.h"
#include "reference-sandbox/cell/user_programs.h"
#include "reference-sandbox/workspace/workspace.h"

namespace cell {
namespace {

/// Carried files need exact modes, and a deep tree a few descriptors for each level.
Origin prepare_launcher(std::span<char*> arguments) {
  fill_closed_streams();
  Origin origin{.arguments = arguments, .umask = ::umask(0)};
  common::check(::getrlimit(RLIMIT_NOFILE, &origin.descriptor_limit), "read a limit");
  const rlimit raised{origin.descriptor_limit.rlim_max, origin.descriptor_limit.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &raised);
  return origin;
}

pid_t fork_into_namespaces(int namespaces) {
  const long pid = ::syscall(SYS_clone, namespaces | SIGCHLD, nullptr, nullptr, nullptr, nullptr);
  if (pid < 0) {
    throw common::SystemError("create the cell's namespaces", errno, kNamespaceRemedy);
  }
  return static_cast<pid_t>(pid);
}

/// Other cells' records and other tenants' workspaces may lie in a directory that is shown.
void keep_state_private(Plan& plan, const std::string& runtime) {
  hide_path(plan, runtime);
  if (const auto store = workspace_store(); !store.empty()) {
    hide_path(plan, home_store());
    hide_path(plan, store);
  }
}

void describe_cell(const Record& record, const Plan& plan) {
  record.note(Fact::Launcher, process_tag(::getpid()));
  record.note(Fact::Started, std::to_string(std::time(nullptr)));
  record.note(Fact::Tenant, plan.tenant);
  record.note(Fact::Task, plan.task);
  record.note(Fact::Workspace, plan.workspace);
  record.note(Fact::Policy, plan.policy_text);
  if (!plan.services.empty()) {
    record.note(Fact::ServicePolicy, plan.service_policy.text);
  }
  std::string command;
  for (const auto& word : plan.command) {
    command += (command.empty() ? "" : " ") + common::shell_quote(word);
  }
  record.note(Fact::Command, command);
  for (const Mount& mount : plan.mounts) {
    if (mount.kind == Mount::Kind::Scratch && mount.path != plan.workspace) {
      record.note(Fact::Scratch, mount.path);
    }
  }
  for (const Limit limit : kAllLimits) {
    if (plan.limits[limit]) {
      record.note(Fact::Limit, limit_option(limit, *plan.limits[limit]));
    }
  }
}

bool wants_cgroup(const Plan& plan) {
  return std::ranges::any_of(kAllLimits, [&](Limit limit) {
    return plan.limits[limit] && uses_cgroup(limit) && !plan.best_effort.contains(limit);
  });
}

/// Without a cgroup, the machine can run out of memory between two samples.
void put_first_for_oom_killer(pid_t init) {
  try_set_control(process_file(init, "oom_score_adj"), "1000");
}

/// If the carrier was killed together with the launcher.
void finish_workspace_after_crash(const std::string& id) {
  fill_closed_streams();
  workspace::recover_abandoned([&](const workspace::Session& each) { return each.id() == id; });
}

/// A process has one listener. With a trail the recorder has it, and passes renames on.
void connect_listener(const Plan& plan, const Channel& init, workspace::Workspace& workspace,
                      RecorderLine& recorder) {
  const Observed observed = observed_calls(plan);
  auto listener = observed.any() ? init.receive_descriptor() : common::UniqueFd();
  const auto renames = workspace.start(listener.get(), observed.actions);
  recorder.begin(plan.command, std::move(listener), renames);
}

/// The workspace comes first, since an export at the end reads it on the host.
void wind_up(Outcome& outcome, workspace::Workspace& workspace, ServiceProcesses& services,
             const Timings& timings) {
  if (outcome.killed) {
    services.stop();
  }
  const auto ending = workspace.finish();
  std::fputs(ending.message.c_str(), stderr);
  outcome.held = ending.held;
  if (!ending.is_complete && outcome.status == 0) {
    outcome.failed = true;
    outcome.status = kOwnFailure;
  }
  timings.done(Step::Carry);
  services.finish();
}

/// Init makes the slow ones while the launcher goes on, unless that has to enter them.
int namespaces_left_to_init(const Plan& plan, int all) {
  return plan.published_ports.empty() ? all & (CLONE_NEWNET | CLONE_NEWIPC) : 0;
}

Outcome run_cell(Plan& plan, Steps& steps, const Origin& origin, const std::string& id,
                 RecorderLine& recorder, ServiceOutput& output, const Timings& timings) {
  const auto runtime = runtime_directory();
  keep_state_private(plan, runtime);
  steps.hide_trails(plan);
  verify_root(plan);
  timings.done(Step::Plan);
  const auto signals = take_over_signals();
  // These are undone in reverse order, and only after the cell has ended.
  const auto delegated = wants_cgroup(plan) ? std::make_optional<DelegatedCgroup>() : std::nullopt;
  const Reaper reaper(runtime, id, [&] { finish_workspace_after_crash(id); });
  timings.done(Step::Reaper);
  const Record record = Record::create(runtime, id);
  describe_cell(record, plan);
  const HostIdLease lease = steps.lease_id(plan, runtime);
  timings.done(Step::Record);
  steps.limit_by_default(plan);
  const Cgroups cgroups(plan, record, steps);
  timings.done(Step::Cgroups);
  HostTrees trees(plan);
  workspace::Workspace workspace(plan, id, trees);
  timings.done(Step::HostPaths);
  Streams streams = steps.make_streams(plan.identity);
  ServiceProcesses services(plan, record, recorder, output, origin.umask);
  if (const char* type = std::getenv("TERM"); type != nullptr && streams.terminal()) {
    plan.environment.emplace("TERM", type);
  }

  auto [to_init, to_launcher] = Channel::make_pair();
  const int left_to_init = namespaces_left_to_init(plan, steps.namespaces());
  common::Child init(fork_into_namespaces(steps.namespaces() & ~left_to_init));
  if (init.pid() == 0) {
    to_init.close();
    workspace.leave_to_launcher();
    run_init(plan, {steps, origin, trees, streams, to_launcher, cgroups.entrances(), timings,
                    left_to_init});
  }
  timings.done(Step::Namespaces);
  to_launcher.close();
  record.note(Fact::Init, process_tag(init.pid()));
  steps.map_ids(init.pid(), plan.identity);
  PublishedPorts ports(plan.published_ports);
  ports.lead_into(init.pid());
  workspace.meet(init.pid());
  if (plan.limits[Limit::Memory] && !cgroups.limits_memory()) {
    put_first_for_oom_killer(init.pid());
  }
  const bool has_quota = plan.host_quota.bytes || plan.host_quota.files;
  std::optional<DiskWatcher> disk;
  if (!has_quota || !observed_calls(plan).renames) {
    disk.emplace(plan, init.pid(), std::map<std::string, int>(), workspace.user_namespace());
  }
  to_init.send_text("mapped");
  trees.release_trees();
  timings.done(Step::IdMaps);
  workspace.offer();
  if (disk) {
    workspace.let_in();
  }
  timings.done(Step::Layers);

  services.start(to_init);
  timings.done(Step::Services);
  if (const auto views = workspace.await_views(); !disk) {
    disk.emplace(plan, init.pid(), views, workspace.user_namespace());
    workspace.let_in();
  }
  // If a descriptor does not arrive, init has failed and explained why.
  auto master = streams.terminal() ? to_init.receive_descriptor() : common::UniqueFd();
  connect_listener(plan, to_init, workspace, recorder);
  LimitMonitor monitor(plan, init.pid(), cgroups, *disk, [&] { workspace.check(); });
  Outcome outcome = steps.supervise(signals.get(), {plan, init, streams, monitor, recorder},
                                    streams.start_relays(std::move(master)));
  timings.done(Step::Command);
  disk.reset();
  record.note(Fact::Closing, "");
  wind_up(outcome, workspace, services, timings);
  recorder.cell_has_ended(plan, id, outcome);
  timings.done(Step::StopServices);
  return outcome;
}

void refuse_foreign_workspaces(const RunRequest& request) {
  const Route store = trace_path(workspace_store());
  if (store.error != 0 || store.end == "/") {
    return;
  }
  auto given = request.inputs;
  if (request.workspace) {
    given.push_back(*request.workspace);
  }
  for (const auto& each : given) {
    const auto path = trace_path(absolute_path(each)).end;
    if (is_within(path, store.end) && !is_within(path, child_of(store.end, request.tenant))) {
      throw common::InputError(path + " is not a workspace of the tenant " + request.tenant,
                               "Use --tenant and --persistent.");
    }
  }
}

/// Opened before the workload can put something else in its place.
common::UniqueFd open_report(const std::string& path, mode_t umask) {
  constexpr int kFlags = O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  return path.empty() ? common::UniqueFd()
                      : common::own(::open(path.c_str(), kFlags, 0666 & ~umask), "write " + path);
}

}  // namespace

Plan plan_run(RunRequest request) {
  refuse_foreign_workspaces(request);
  Policy policy = request.policy_file || !request.profiles.empty()
                      ? load_policy(request.policy_file, request.profiles)
                      : Policy{};
  policy.limits.tighten(request.limits);
  if (request.services_file) {
    const Policy other = load_policy(request.services_file);
    policy.services = other.services;
    std::ranges::copy(other.extended_files, std::back_inserter(policy.extended_files));
    if (policy.services.wanted.empty()) {
      throw common::InputError(*request.services_file, 0, "there is no table for a service",
                               "Add one, such as [network], or leave out --services.");
    }
  }
  if (request.user || request.objective) {
    TrailPolicy& trail = policy.services.trail;
    trail.user = request.user.value_or(trail.user);
    trail.objective = request.objective.value_or(trail.objective);
    policy.services.wanted.insert(Service::Audit);
  }
  if (request.persistent) {
    request.workspace = named_workspace(request.tenant, *request.persistent);
  }
  std::vector<std::string> search_path = grant_user_programs(policy, request);
  Plan plan = make_plan(request, policy, choose_identity());
  workspace::add_repository(plan);
  search_path.push_back(plan.environment.at("PATH"));
  plan.environment["PATH"] = common::join(search_path, ":");
  plan.published_ports = request.published_ports;
  furnish_home(plan, policy.home, request.workspace.has_value());
  return plan;
}

int launch(Plan plan, Steps& steps, std::span<char*> arguments, const Timings& timings) {
  const Origin origin = prepare_launcher(arguments);
  const auto report = open_report(plan.report, origin.umask);
  for (const auto& warning : plan.warnings) {
    std::fprintf(stderr, "sandcell: %s\n", common::printable_line(warning).c_str());
  }
  const auto id = new_cell_id();
  Outcome outcome;
  RecorderLine recorder;
  ServiceOutput output;
  try {
    outcome = run_cell(plan, steps, origin, id, recorder, output, timings);
  } catch (const std::exception& error) {
    outcome.failed = true;
    output.print_messages();
    std::fputs(common::describe("sandcell", error).c_str(), stderr);
  }
  timings.done(Step::ClearUp);
  recorder.cell_is_gone(outcome);
  output.close();
  timings.done(Step::CloseTrail);
  std::fputs(timings.table().c_str(), stderr);
  std::fputs(explain_outcome(plan, outcome).c_str(), stderr);
  if (report) {
    common::write_all(report.get(), outcome_json(plan, id, outcome));
  }
  return outcome.status;
}

}  // namespace cell
