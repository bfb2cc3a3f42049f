#include "harness/drivers/command/command_driver.h"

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

  void sync(const Task& task) override {
    run_backend_command(
        context_, "sync_command", context_.backend.sync_command, task,
        "Have it exit with 0 once the task's changes are on the host, also after the task has "
        "ended.");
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

std::unique_ptr<Driver> make_command_driver(const LaunchContext& context) {
  return std::make_unique<CommandDriver>(context);
}

}  // namespace sandproof
