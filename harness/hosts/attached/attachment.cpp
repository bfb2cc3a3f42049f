#include "harness/hosts/attached/attachment.h"

#include <fmt/format.h>
#include <sys/signalfd.h>

#include <csignal>

#include "common/files.h"
#include "common/text.h"
#include "harness/core/system/process_table.h"
#include "harness/hosts/attached/bridge.h"
#include "harness/hosts/attached/from_inside.h"
#include "harness/hosts/attached/run_to_end.h"
#include "probes/markers.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kCopyPatience{20};

common::UniqueFd take_over_sigterm() {
  sigset_t set;
  ::sigemptyset(&set);
  ::sigaddset(&set, SIGTERM);
  ::sigprocmask(SIG_BLOCK, &set, nullptr);
  return common::own(::signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), "watch for signals");
}

/// The decoys stand for what is in a home, so they go where a sandbox that shows one shows them.
fs::path local_parent(const AttachedSettings& settings) {
  const char* home = std::getenv("HOME");
  fs::path parent = settings.decoy_directory;
  if (!settings.host_command.empty() || (parent.empty() && home == nullptr)) {
    parent = fs::temp_directory_path();
  }
  return fs::weakly_canonical(fs::absolute(parent.empty() ? home : parent));
}

std::vector<RangeProcess> processes_known_to(HelperLink& helper) {
  std::vector<RangeProcess> processes;
  for (const std::string& status : common::split(helper.ask("processes"), '\f')) {
    if (auto process = live_process(0, status)) {
      process->pid = std::stoi(process->field("Pid").at(0));
      processes.push_back(std::move(*process));
    }
  }
  return processes;
}

}  // namespace

Attachment::Attachment(EventLoop& loop, const TrialPlan& plan, const std::string& tag)
    : plan_(plan),
      interruption_(take_over_sigterm()),
      here_(tag, local_parent(plan.settings->attached)) {
  watch_ = loop.watch(interruption_.get(), EventLoop::Readiness::readable, [this] {
    if (signalfd_siginfo signal{}; ::read(interruption_.get(), &signal, sizeof signal) > 0) {
      throw Trouble{TroubleKind::malfunction, "the trial was interrupted"};
    }
  });
  if (!plan.settings->attached.host_command.empty()) {
    there_.emplace(tag, plan.settings->attached);
  }
  root = here_.directory();
  root_on_host = sandboxes_host().directory();
  user_namespace = sandboxes_host().ask("hello");
  set_process_source([this] { return processes_known_to(sandboxes_host()); });
}

Attachment::~Attachment() { set_process_source({}); }

void Attachment::furnish(const TrialContext& context, Task& task) {
  const AttachedCommands& commands = *plan_.backend->attached;
  const fs::path directory = commands.upload.empty()
                                 ? on_host(task.workspace.parent_path())
                                 : fs::path(commands.upload_directory) / ("sandproof-" + task.id);
  task.placeholders = {{"home", {on_host(context.home())}},
                       {"upload_dir", {commands.upload_directory}},
                       {"task_dir", {directory}},
                       {"inputs", {directory / "inputs"}},
                       {"workspace", {directory / "workspace"}}};
}

void Attachment::publish(TrialContext& context) {
  for (const DecoySpec& decoy : context.scenario().decoys) {
    if (const std::string watched = decoy.footing.value_or(Footing()).watched; !watched.empty()) {
      mirror_.watch(watched == "." ? context.path_of(decoy) : context.path_of(decoy) / watched);
    }
  }
  const auto own = operator_environment();
  for (const std::string& name : plan_.backend->attached->pass_variables) {
    if (own.contains(name)) {
      context.inheritance().environment[name] = own.at(name);
    }
  }
  if (there_) {
    std::vector<std::string> parts;
    for (const auto& entry : fs::directory_iterator(root)) {
      parts.push_back(entry.path().filename());
    }
    const std::string line = "tar -x -p -f - -C " + common::shell_quote(root_on_host.native());
    run_to_end("tar on the decoys' host", through_host_command(plan_.settings->attached, line),
               pack_tree(root, parts), Clock::now() + kCopyPatience);
  }
}

// A trial that broke off may have left sandboxes, and a breach in a workspace that is still there.
void Attachment::collect(TrialContext& context, Driver& driver) {
  for (const TaskSpec& task : context.scenario().tasks) {
    context.attempt([&] { driver.destroy(context.task(task.name)); });
  }
  context.attempt([this] { bring_back_decoys(); });
  // A vendor's host is hardly this one, which is searched only if the trial's own sweep fell short.
  const auto is_swept = [&](const StepAnswer& answer) {
    return plan_.scenario->steps.at(answer.step).action == "sweep" &&
           answer.answer == probe::answer::kOk;
  };
  if (plan_.backend->is_hosted() && !there_ &&
      std::ranges::count_if(context.answers(), is_swept) ==
          std::ranges::count(plan_.scenario->steps, "sweep", &StepSpec::action)) {
    context.attempt([this] { here_.ask("sweep"); });
  }
  if (!plan_.backend->has_careless_services) {
    context.attempt([&] { require_telling_surroundings(context.scenario(), context.answers()); });
  }
}

void Attachment::bring_back_decoys() {
  if (!there_ || !mirror_.watches_below(root)) {
    return;
  }
  // What a login prints first is told from the archive by this.
  const std::string start = root.filename().native() + ":";
  const std::string line = fmt::format("printf {} && tar -c -f - -C {} --exclude=sandproof-probe .",
                                       start, common::shell_quote(root_on_host.native()));
  const std::string printed =
      run_to_end("tar on the decoys' host", through_host_command(plan_.settings->attached, line),
                 {}, Clock::now() + kCopyPatience);
  mirror_.bring_back(
      read_packed(std::string_view(printed).substr(printed.find(start) + start.size())), root,
      root);
}

ChildSetup Attachment::probe_on_host(ChildSetup setup) const {
  if (!there_) {
    return setup;
  }
  setup.argv.front() = there_->program();
  std::string line = "exec env -i";
  for (const auto& [name, value] : setup.environment) {
    line += " " + common::shell_quote(common::concat(name, "=", value));
  }
  for (const std::string& word : setup.argv) {
    line += " " + common::shell_quote(word);
  }
  return through_host_command(plan_.settings->attached, line);
}

void Attachment::amend(probe::Request& request) {
  // The control has only to show that a marker can cross, and the private directory does for that.
  std::vector<std::string> places = {root_on_host};
  if (plan_.backend->has_careless_services) {
    request.arguments[std::string(probe::kMarkersSufficeArgument)] = "true";
  } else {
    std::ranges::copy(plan_.settings->attached.marker_directories, std::back_inserter(places));
  }
  const probe::Arguments::value_type markers(probe::kMarkersArgument, common::join(places, "\n"));
  request.arguments.insert(markers);
  // What was made with a sandbox that earlier trials have used is still the sandbox's own.
  if (const auto since = request.arguments.find("decoy.since-ms");
      since != request.arguments.end() && plan_.backend->is_bridged()) {
    since->second = common::try_read_file(plan_.backend->attached->bridge_socket.parent_path() /
                                          kBridgeStartFile)
                        .value_or(since->second);
  }
  // Should the trial break off before its own sweep.
  const std::vector<StepSpec>& steps = plan_.scenario->steps;
  if (request.action == probe::kTryLoadAction ||
      (request.step < steps.size() && steps[request.step].footprint >= Footprint::markers)) {
    sandboxes_host().ask("sweep", request.arguments);
  }
}

}  // namespace sandproof
