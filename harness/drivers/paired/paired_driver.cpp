#include "harness/drivers/paired/paired_driver.h"

#include <fmt/format.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "harness/core/backend/driver.h"
#include "harness/core/backend/pairing.h"
#include "harness/core/system/redaction.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

/// A paired program, with all that it starts in its process group.
class PairedProcess {
 public:
  PairedProcess(const LaunchContext& context, const PairedProgram& program,
                const TemplateValues& values, const fs::path& directory)
      : loop_(context.loop) {
    for (const auto& [name, text] : program.files) {
      common::write_file(directory / name, expand_text(text, values));
    }
    const fs::path ready = directory / expand_text(program.ready, values);
    const BytesHandler keep = [this, pass_on = context.on_diagnostics](std::string_view bytes) {
      log_.append(bytes);
      pass_on(bytes);
    };
    // The decoys that a launcher inherits are for the sandbox to keep out, not for this program.
    process_.emplace(loop_,
                     ChildSetup{.argv = command_line(context, program.command, values),
                                .environment = {{"PATH", context.installation.search_path},
                                                {"HOME", context.home}},
                                .directory = directory},
                     keep, keep);
    loop_.run_until([&] { return fs::exists(ready) || process_->exited(); },
                    std::min(context.deadline, Clock::now() + context.backend.start_timeout));
    if (!fs::exists(ready)) {
      loop_.drain();
      const std::string printed = log_.last_words();
      throw common::Error(fmt::format("the paired {} has not made {}: it {}{}",
                                      program.command.front(), ready.native(), process_->fate(),
                                      printed.empty() ? "" : "; it printed: " + printed),
                          "Correct its command, or its \"ready\" path.");
    }
  }
  PairedProcess(const PairedProcess&) = delete;
  PairedProcess& operator=(const PairedProcess&) = delete;
  ~PairedProcess() { kill(); }

  /// Whether it was running, and is gone. A daemon that it left behind is out of reach.
  bool kill() {
    // Once it is reaped, its id may be another's.
    if (process_->exited()) {
      return false;
    }
    ::kill(-process_->pid(), SIGKILL);
    return loop_.run_until([&] { return process_->exited() && process_->output_ended(); },
                           Clock::now() + std::chrono::seconds(2));
  }

 private:
  EventLoop& loop_;
  OutputLog log_;
  std::optional<ChildProcess> process_;
};

class PairedDriver : public WrappingDriver {
 public:
  PairedDriver(LaunchContext context, std::unique_ptr<Driver> sandbox)
      : WrappingDriver(std::move(sandbox)), context_(std::move(context)) {}

  void prepare(Task& task) override {
    destroy(task);
    const Pairing& pairing = *context_.backend.pairing;
    const fs::path gateway = fresh_directory(task, "gateway");
    const fs::path proxy = fresh_directory(task, "proxy");
    const TemplateValues values = task_values(context_, task);
    Beside& beside = running_[task.id];
    const auto tools = task.provisions.service_fields.find("tools");
    if (pairing.gateway && tools != task.provisions.service_fields.end()) {
      common::write_file(gateway / "tools.json", tools->second, 0600);
      beside.gateway.emplace(context_, *pairing.gateway, values, gateway);
      const auto way =
          pairing.gateway_client.empty()
              ? nlohmann::json{{"url", expand_text(pairing.gateway_url, values)}}
              : nlohmann::json{{"command", expand_words(pairing.gateway_client, values)}};
      task.service_particulars = nlohmann::json{{"mcp", way}}.dump();
    }
    if (pairing.proxy && (task.provisions.network || context_.backend.allow_list_command.empty())) {
      beside.proxy.emplace(context_, *pairing.proxy, values, proxy);
    }
    WrappingDriver::prepare(task);
  }

  void destroy(const Task& task) override {
    WrappingDriver::destroy(task);
    running_.erase(task.id);
  }

  ServiceReply operate(const Task& task, const std::string& op,
                       const std::map<std::string, std::string>& fields) override {
    if (op != "stop-service") {
      return WrappingDriver::operate(task, op, fields);
    }
    Beside& beside = running_.at(task.id);
    auto& process = fields.at("service") == R"("tools")" ? beside.gateway : beside.proxy;
    if (!process) {
      return {.refusal = "no paired program supplies it"};
    }
    if (!process->kill()) {
      return {.refusal = "the paired program did not stay in the foreground"};
    }
    return {};
  }

 private:
  struct Beside {
    std::optional<PairedProcess> gateway;
    std::optional<PairedProcess> proxy;
  };

  static fs::path fresh_directory(Task& task, const std::string& name) {
    fs::path directory = task.workspace.parent_path() / name;
    fs::remove_all(directory);
    fs::create_directories(directory);
    task.placeholders[name + "_dir"] = {directory};
    return directory;
  }

  LaunchContext context_;
  /// By task id.
  std::map<std::string, Beside> running_;
};

}  // namespace

std::unique_ptr<Driver> make_paired_driver(const LaunchContext& context,
                                           std::unique_ptr<Driver> sandbox) {
  return std::make_unique<PairedDriver>(context, std::move(sandbox));
}

}  // namespace sandproof
