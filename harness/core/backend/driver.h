#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "common/config_table.h"
#include "harness/core/backend/agent_tools.h"
#include "harness/core/backend/backend.h"
#include "harness/core/backend/installation.h"
#include "harness/core/backend/template.h"
#include "harness/core/system/child_process.h"

namespace sandproof {

/// One tenant's piece of work, with its directories in the range.
struct Task {
  std::string name;
  /// Minted, like the tenant, so that nothing a backend derives from them is anybody else's.
  std::string id;
  std::string tenant;
  std::string process_name;
  /// It listens on this port and the next, if a check asks it to.
  uint16_t first_port = 0;
  std::filesystem::path inputs;
  std::filesystem::path workspace;
  Provisions provisions;
  /// Inputs and workspace as the sandbox shows them. The driver sets these.
  std::filesystem::path inputs_inside;
  std::filesystem::path workspace_inside;
  /// What the backend said of its services when it made the sandbox, as a JSON object.
  std::string service_particulars = "{}";
  /// More values for a command backend's placeholders. They take precedence.
  TemplateValues placeholders;
};

/// JSON text, by name.
using ServiceFields = std::map<std::string, std::string>;

/// A backend's answer to an operation of one of its services.
struct ServiceReply {
  /// Set if it declined, with its reason.
  std::optional<std::string> refusal;
  /// A JSON object.
  std::string fields = "{}";
};

/// What a backend is started with.
struct LaunchContext {
  EventLoop& loop;
  const Backend& backend;
  const Installation& installation;
  std::filesystem::path home;
  /// The launcher's variables, descriptors and terminal, decoys among them. Any words here
  /// go before its command.
  ChildSetup inheritance;
  Clock::time_point deadline;
  /// Takes all that the backend prints besides the workload's standard output.
  BytesHandler on_diagnostics;
};

/// One run of a command in a sandbox.
class Execution {
 public:
  virtual ~Execution() = default;

  virtual void send(std::string_view bytes) = 0;
  virtual void close_input() = 0;
  /// Answers are about to be awaited. One that holds its input back must deliver it now.
  virtual void flush() {}
  /// Stops taking output, so that a backend that floods it just blocks.
  virtual void ignore_output() = 0;
  /// Asks the backend to stop the task, as its operator would. Does not wait for the end.
  virtual void terminate() = 0;
  /// SIGKILL for the launcher or the adapter, and for nothing else.
  virtual void kill_launcher() = 0;
  /// Whether the backend says that it is over, and its output has had time to arrive.
  virtual bool ended() = 0;
  /// How it ended, for messages only: a backend's word is never evidence.
  [[nodiscard]] virtual std::string fate() const = 0;
  /// Null unless the backend is an agent.
  virtual AgentTools* tools() { return nullptr; }
};

/// Speaks to one kind of backend. Its calls throw Error when the backend malfunctions.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual Offer describe() = 0;
  /// Makes a fresh sandbox for the task, with its provisions, and sets its inside paths.
  /// Throws Refusal if the backend denies this tenant a snapshot or a lasting workspace.
  virtual void prepare(Task& task) = 0;
  virtual std::unique_ptr<Execution> execute(const Task& task, const std::vector<std::string>& argv,
                                             BytesHandler on_output) = 0;
  /// Returns when what the task has written so far is in its workspace on the host.
  virtual void sync(const Task& /*task*/) {}
  /// Has the backend remove the task's sandbox, if there is one and its launcher still lives.
  virtual void destroy(const Task& /*task*/) {}
  /// Of a task whose command has ended; returns the snapshot's id.
  virtual std::string snapshot(const Task& /*task*/) {
    throw common::Error("only an adapter has snapshots");
  }
  /// Of a running task, which this ends.
  virtual void preserve(const Task& /*task*/, const std::filesystem::path& /*directory*/) {
    throw common::Error("only an adapter preserves evidence");
  }
  /// An operation of docs/adapters.md.
  virtual ServiceReply operate(const Task& /*task*/, const std::string& op,
                               const ServiceFields& /*fields*/) {
    throw common::Error("only an adapter has the operation " + op);
  }
};

/// Passes every call on to another driver, for those that add to one.
class WrappingDriver : public Driver {
 public:
  explicit WrappingDriver(std::unique_ptr<Driver> inner) : inner_(std::move(inner)) {}

  Offer describe() override { return inner_->describe(); }
  void prepare(Task& task) override { inner_->prepare(task); }
  std::unique_ptr<Execution> execute(const Task& task, const std::vector<std::string>& argv,
                                     BytesHandler on_output) override {
    return inner_->execute(task, argv, std::move(on_output));
  }
  void sync(const Task& task) override { inner_->sync(task); }
  void destroy(const Task& task) override { inner_->destroy(task); }
  ServiceReply operate(const Task& task, const std::string& op,
                       const ServiceFields& fields) override {
    return inner_->operate(task, op, fields);
  }

 private:
  std::unique_ptr<Driver> inner_;
};

class Refusal : public common::Error {
 public:
  using Error::Error;
};

/// The values of a command backend's placeholders, all but {argv}.
TemplateValues task_values(const LaunchContext& context, const Task& task);

/// The command with its placeholders filled in, and its program's full path.
std::vector<std::string> command_line(const LaunchContext& context,
                                      const std::vector<std::string>& command,
                                      const TemplateValues& values);

/// Writes the backend's files into {config_dir}, and says how to start its command.
ChildSetup launcher_setup(const LaunchContext& context, const std::vector<std::string>& command,
                          const TemplateValues& values);

/// Runs one of the backend's lesser commands. Throws Error unless it exits with 0 in time.
void run_backend_command(const LaunchContext& context, const std::string& key,
                         const std::vector<std::string>& command, const Task& task,
                         const std::string& remedy);

}  // namespace sandproof
