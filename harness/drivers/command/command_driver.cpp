// Backends that are one command: each run of it is one sandbox.

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "common/text.h"
#include "common/units.h"
#include "harness/core/backend/driver.h"
#include "harness/core/backend/settings.h"
#include "harness/core/backend/template.h"

namespace sandproof {
namespace {

class CommandExecution : public Execution {
 public:
  CommandExecution(const LaunchContext& context, const ChildSetup& setup,
                   std::vector<std::string> stop_command, BytesHandler on_output)
      : context_(context),
        stop_{.argv = std::move(stop_command),
              .environment = setup.environment,
              .directory = setup.directory},
        launcher_(context.loop, setup, std::move(on_output), context.on_diagnostics) {}

  void send(std::string_view bytes) override { launcher_.input().write(bytes); }
  void close_input() override { launcher_.input().finish_writing(); }
  void terminate() override {
    if (stop_.argv.empty()) {
      launcher_.signal(SIGTERM);
    } else if (!stopper_) {
      stopper_.emplace(context_.loop, stop_, context_.on_diagnostics, context_.on_diagnostics);
    }
  }
  void kill_launcher() override { launcher_.signal(SIGKILL); }
  void ignore_output() override { launcher_.stop_reading(); }
  [[nodiscard]] std::string fate() const override { return launcher_.fate(); }

  bool ended() override {
    // Something that it left behind may hold the pipe open, or still be relaying into it.
    constexpr std::chrono::milliseconds kLateOutput{500};
    if (launcher_.exited() && !exit_seen_) {
      exit_seen_ = Clock::now();
    }
    return exit_seen_ && (launcher_.output_ended() || Clock::now() > *exit_seen_ + kLateOutput);
  }

 private:
  LaunchContext context_;
  ChildSetup stop_;
  ChildProcess launcher_;
  std::optional<ChildProcess> stopper_;
  std::optional<Clock::time_point> exit_seen_;
};

/// What a limit's placeholder holds in a check that is not about that limit.
uint64_t generous(Limit limit) {
  using common::kGiB;
  constexpr std::array<uint64_t, enum_names(Limit{}).size()> kValues = {
      600'000, 600'000, 600'000, 1000, 2 * kGiB, 1024, kGiB, 100'000, 1024, kGiB};
  return kValues.at(static_cast<size_t>(limit));
}

void add_limit_values(const Limits& limits, TemplateValues& values) {
  for (const std::string& name : common::all_names<Limit>()) {
    const Limit limit = *common::parse_enum<Limit>(name);
    values[name] = {std::to_string(limits.contains(limit) ? limits.at(limit) : generous(limit))};
  }
}

void add_network_values(const NetworkGrant& grant, TemplateValues& values) {
  values["allow_hosts"] = grant.allow;
  values["deny_hosts"] = grant.deny;
  values["ca_file"] = {grant.ca_file};
  values["max_upload_bytes"] = {std::to_string(grant.max_upload_bytes)};
  auto& ports = values["allow_ports"];
  auto& endpoints = values["allow_endpoints"];
  for (const uint16_t port : grant.ports) {
    ports.push_back(std::to_string(port));
    for (const std::string& host : grant.allow) {
      endpoints.push_back(fmt::format("{}:{}", host, port));
    }
  }
}

class CommandDriver : public Driver {
 public:
  explicit CommandDriver(LaunchContext context) : context_(std::move(context)) {}

  Offer describe() override {
    Offer offer = context_.backend.offer;
    offer.version = context_.backend.version_command.empty() ? "" : ask_version();
    return offer;
  }

  void prepare(Task& task) override {
    const TemplateValues values =
        with_setting_values(context_.backend, task_values(context_, task));
    task.inputs_inside = expand_text(context_.backend.inputs_inside, values);
    task.workspace_inside = expand_text(context_.backend.workspace_inside, values);
  }

  std::unique_ptr<Execution> execute(const Task& task, const std::vector<std::string>& argv,
                                     BytesHandler on_output) override {
    const Backend& backend = context_.backend;
    TemplateValues values = task_values(context_, task);
    values["argv"] = argv;
    const bool has_own_command = task.provisions.network && !backend.allow_list_command.empty();
    ChildSetup setup = launcher_setup(
        context_, has_own_command ? backend.allow_list_command : backend.command, values);
    setup.environment.insert(task.provisions.variables.begin(), task.provisions.variables.end());
    const auto stop = backend.stop_command.empty()
                          ? backend.stop_command
                          : command_line(context_, backend.stop_command, values);
    return std::make_unique<CommandExecution>(context_, setup, stop, std::move(on_output));
  }

 private:
  std::string ask_version() {
    std::string printed;
    const auto keep = [](std::string& kept, std::string_view bytes) {
      kept += kept.size() < 4096 ? bytes : "";
    };
    ChildSetup setup = context_.inheritance;
    setup.argv =
        command_line(context_, context_.backend.version_command, task_values(context_, {}));
    std::string complaints;
    ChildProcess program(
        context_.loop, setup, [&](std::string_view bytes) { keep(printed, bytes); },
        [&](std::string_view bytes) { keep(complaints, bytes); });
    program.input().finish_writing();
    context_.loop.run_until([&] { return program.exited() && program.output_ended(); },
                            Clock::now() + context_.backend.start_timeout);
    context_.loop.drain();
    const std::string_view text = common::trim(printed.empty() ? complaints : printed);
    return std::string(text.substr(0, text.find('\n')));
  }

  LaunchContext context_;
};

}  // namespace

TemplateValues task_values(const LaunchContext& context, const Task& task) {
  TemplateValues values = task.placeholders;
  values.insert({{"home", {context.home}},
                 {"backend_dir", {context.backend.directory}},
                 {"inputs", {task.inputs}},
                 {"workspace", {task.workspace}},
                 {"tenant", {task.tenant}},
                 {"task", {task.id}},
                 {"config_dir", {task.workspace.parent_path() / "config"}},
                 {"rootfs", {task.workspace.parent_path() / "rootfs"}},
                 {"uid", {std::to_string(::geteuid())}},
                 {"gid", {std::to_string(::getegid())}},
                 {"gateway_dir", {""}},
                 {"proxy_dir", {""}}});
  TemplateValues provided;
  add_limit_values(task.provisions.limits, provided);
  add_network_values(task.provisions.network.value_or(empty_grant()), provided);
  values.merge(provided);
  return values;
}

std::unique_ptr<Driver> make_command_driver(const LaunchContext& context) {
  return std::make_unique<CommandDriver>(context);
}

}  // namespace sandproof
