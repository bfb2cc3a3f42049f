#include "harness/drivers/adapter/adapter_driver.h"

#include <fmt/format.h>

#include <csignal>

#include "harness/core/backend/driver.h"
#include "harness/drivers/adapter/connection.h"

namespace sandproof {
namespace {

using adapter::Request;

class AdapterExecution : public Execution {
 public:
  AdapterExecution(std::shared_ptr<adapter::Connection> connection, adapter::Command command,
                   const std::vector<std::string>& argv)
      : connection_(std::move(connection)),
        command_(std::make_shared<adapter::Command>(std::move(command))) {
    connection_->launch(command_, argv);
  }
  AdapterExecution(const AdapterExecution&) = delete;
  AdapterExecution& operator=(const AdapterExecution&) = delete;
  ~AdapterExecution() override { command_->on_stdout = nullptr; }

  void send(std::string_view bytes) override {
    for (size_t at = 0; at < bytes.size(); at += adapter::kMostInputAtOnce) {
      post(Request::input(command_->sandbox, bytes.substr(at, adapter::kMostInputAtOnce)));
    }
  }

  void close_input() override {
    if (!std::exchange(input_closed_, true)) {
      post(Request::close_input(command_->sandbox));
    }
  }

  void terminate() override { post(Request::about("terminate", command_->sandbox)); }
  void kill_launcher() override { connection_->signal(SIGKILL); }
  void ignore_output() override { connection_->cut_off("the adapter flooded its output"); }

  bool ended() override {
    connection_->require_health();
    return command_->is_over() || connection_->has_ended();
  }

  [[nodiscard]] std::string fate() const override {
    if (command_->rejection) {
      return "answered exec with " + command_->rejection->complaint();
    }
    if (const auto& exit = command_->exit) {
      return fmt::format("reported status {}{}", exit->status,
                         exit->reason.empty() ? "" : " (" + adapter::excerpt(exit->reason) + ")");
    }
    return connection_->fate();
  }

 private:
  /// Once the command is over, its sandbox may be gone or may be running another.
  void post(const Request& request) {
    if (!command_->is_over()) {
      connection_->post(request);
    }
  }

  std::shared_ptr<adapter::Connection> connection_;
  std::shared_ptr<adapter::Command> command_;
  bool input_closed_ = false;
};

class AdapterDriver : public Driver {
 public:
  explicit AdapterDriver(LaunchContext context) : context_(std::move(context)) {}

  Offer describe() override {
    start_if_needed();
    return offer_;
  }

  void prepare(Task& task) override {
    start_if_needed();
    destroy(task);
    const adapter::Reply reply = current().ask(Request::create(task), context_.deadline);
    const bool wants_state =
        !task.provisions.snapshot.empty() || !task.provisions.persistent.empty();
    if (reply.error == adapter::ErrorCode::refused && wants_state) {
      throw Refusal("the adapter answered create with " + reply.complaint());
    }
    read_reply("create", reply, [&] {
      const std::string sandbox = reply.text("sandbox");
      for (const auto& [other, taken] : sandboxes_) {
        if (taken == sandbox) {
          throw common::Error("\"sandbox\" is the id of another task's sandbox");
        }
      }
      task.inputs_inside = reply.path("inputs");
      task.workspace_inside = reply.path("workspace");
      task.service_particulars = reply.as_json();
      sandboxes_[task.id] = sandbox;
    });
  }

  std::unique_ptr<Execution> execute(const Task& task, const std::vector<std::string>& argv,
                                     BytesHandler on_output) override {
    adapter::Command command{sandbox_of(task), std::move(on_output), context_.on_diagnostics};
    return std::make_unique<AdapterExecution>(connections_.back(), std::move(command), argv);
  }

  void sync(const Task& task) override {
    if (offer_.syncs && has_sandbox(task)) {
      carry_out(Request::about("sync", sandbox_of(task)));
    }
  }

  void destroy(const Task& task) override {
    if (has_sandbox(task)) {
      const std::string sandbox = sandboxes_.extract(task.id).mapped();
      carry_out(Request::about("destroy", sandbox));
    }
  }

  std::string snapshot(const Task& task) override {
    const adapter::Reply reply = carry_out(Request::about("snapshot", sandbox_of(task)));
    std::string id;
    read_reply("snapshot", reply, [&] { id = reply.text("snapshot"); });
    return id;
  }

  void preserve(const Task& task, const std::filesystem::path& directory) override {
    carry_out(Request::about("preserve", sandbox_of(task)).set_text("directory", directory));
  }

  ServiceReply operate(const Task& task, const std::string& op,
                       const std::map<std::string, std::string>& fields) override {
    Request request = Request::about(op, sandbox_of(task));
    for (const auto& [name, value] : fields) {
      request.set_json(name, value);
    }
    const adapter::Reply reply = current().ask(request, context_.deadline);
    if (reply.error == adapter::ErrorCode::refused) {
      return {.refusal = reply.error_message, .fields = reply.as_json()};
    }
    read_reply(op, reply, [] {});
    return {.fields = reply.as_json()};
  }

 private:
  /// Throws if the reply is an error, or if `read` finds fault with its fields.
  static void read_reply(const std::string& op, const adapter::Reply& reply,
                         const std::function<void()>& read) {
    if (reply.error) {
      throw common::Error(fmt::format("the adapter answered {} with {}", op, reply.complaint()),
                          "Mend what the adapter complains of.");
    }
    try {
      read();
    } catch (const common::Error& error) {
      throw common::Error(fmt::format("in the adapter's reply to {}, {}", op, error.what()),
                          "Find what is wrong with `sandproof conform BACKEND`.");
    }
  }

  adapter::Reply carry_out(const Request& request) {
    adapter::Reply reply = current().ask(request, context_.deadline);
    read_reply(request.op(), reply, [] {});
    return reply;
  }

  void start_if_needed() {
    if (is_serving()) {
      return;
    }
    sandboxes_.clear();
    connections_.push_back(std::make_shared<adapter::Connection>(context_));
    const auto deadline =
        std::min(context_.deadline, Clock::now() + context_.backend.start_timeout);
    const adapter::Reply reply = current().ask(Request("describe"), deadline);
    read_reply("describe", reply, [&] { offer_ = reply.offer(); });
    // A pool of one makes each task reuse the sandbox of the one before.
    if (offer_.has(Service::warm_pool)) {
      carry_out(Request("warm").set_json("size", "1"));
    }
  }

  [[nodiscard]] bool is_serving() const {
    return !connections_.empty() && !connections_.back()->is_dismissed();
  }

  [[nodiscard]] bool has_sandbox(const Task& task) const {
    return is_serving() && sandboxes_.contains(task.id);
  }

  [[nodiscard]] const std::string& sandbox_of(const Task& task) const {
    if (!has_sandbox(task)) {
      throw common::Error(fmt::format("task {} has no sandbox", task.name));
    }
    return sandboxes_.at(task.id);
  }

  adapter::Connection& current() { return *connections_.back(); }

  LaunchContext context_;
  /// Killed ones are kept, since closing their pipes could end what they left behind.
  std::vector<std::shared_ptr<adapter::Connection>> connections_;
  Offer offer_;
  /// By task id.
  std::map<std::string, std::string> sandboxes_;
};

}  // namespace

std::unique_ptr<Driver> make_adapter_driver(const LaunchContext& context) {
  return std::make_unique<AdapterDriver>(context);
}

}  // namespace sandproof
