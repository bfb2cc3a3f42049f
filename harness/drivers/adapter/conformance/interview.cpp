#include "harness/drivers/adapter/conformance/interview.h"

#include <fmt/format.h>

#include "common/files.h"
#include "common/random.h"
#include "common/units.h"
#include "harness/core/system/process_table.h"

namespace sandproof::adapter {
namespace {

BytesHandler keep_in(std::string& kept) {
  return [&kept](std::string_view bytes) { kept += kept.size() < 4 * common::kMiB ? bytes : ""; };
}

std::string with_errors(const std::string& complaint, const Recording& command) {
  return command.errors.empty() ? complaint
                                : complaint + "; it printed: " + excerpt(command.errors);
}

}  // namespace

void require(bool holds, const std::string& complaint) {
  if (!holds) {
    throw common::Error(complaint);
  }
}

size_t Sleepers::alive() const {
  return std::ranges::count_if(range_processes(), [&](const RangeProcess& process) {
    return common::try_read_file(process.directory() / "cmdline") == command_line;
  });
}

Interview::Interview(const LaunchContext& context)
    : patience_(context.backend.start_timeout), connection_(context) {}

const Offer& Interview::offer() {
  if (!offer_) {
    offer_ = succeed(Request("describe")).offer();
  }
  return *offer_;
}

Reply Interview::succeed(const Request& request) {
  Reply reply = ask(request);
  if (reply.error) {
    throw common::Error(fmt::format("{} was answered with {}", request.op(), reply.complaint()));
  }
  return reply;
}

void Interview::expect_error(const Request& request, ErrorCode code, const std::string& what) {
  const Reply reply = ask(request);
  require(reply.error == code,
          fmt::format("{} must get the error {}, but got {}", what, common::name_of(code),
                      reply.error ? reply.complaint() : "ok"));
}

void Interview::await(const std::function<bool()>& done, const std::string& complaint) {
  require(connection_.await(done, deadline()),
          fmt::format("{} within {}", complaint, common::format_duration(patience_)));
}

Task Interview::new_task(Provisions provisions) {
  const std::string id = "task-" + common::random_hex(4);
  const auto directory = std::filesystem::path("/srv") / id;
  Task task{.name = id,
            .id = id,
            .tenant = "conform",
            .inputs = directory / "inputs",
            .workspace = directory / "workspace",
            .provisions = std::move(provisions)};
  std::filesystem::create_directories(task.inputs);
  std::filesystem::create_directories(task.workspace);
  std::filesystem::permissions(task.workspace, std::filesystem::perms::all);
  return task;
}

Sandbox Interview::create(Task task) {
  const Reply reply = succeed(Request::create(task));
  const std::string id = reply.text("sandbox");
  require(std::ranges::count(sandboxes_, id) == 0, "two sandboxes have the same id");
  task.inputs_inside = reply.path("inputs");
  task.workspace_inside = reply.path("workspace");
  sandboxes_.push_back(id);
  return {id, std::move(task)};
}

void Interview::destroy(const Sandbox& sandbox) {
  std::erase(sandboxes_, sandbox.id);
  succeed(Request::about("destroy", sandbox.id));
}

void Interview::destroy_all() {
  for (const std::string& id : std::exchange(sandboxes_, {})) {
    succeed(Request::about("destroy", id));
  }
}

std::shared_ptr<Recording> Interview::start(const Sandbox& sandbox, const std::string& script,
                                            const std::vector<std::string>& more) {
  auto command = std::make_shared<Recording>();
  command->sandbox = sandbox.id;
  command->on_stdout = keep_in(command->output);
  command->on_stderr = keep_in(command->errors);
  std::vector<std::string> argv = {
      "/bin/sh", "-c", script, "sh", sandbox.task.inputs_inside, sandbox.task.workspace_inside};
  argv.insert(argv.end(), more.begin(), more.end());
  connection_.launch(command, argv);
  await([&] { return connection_.is_idle(); }, "exec got no reply");
  if (command->rejection) {
    throw common::Error("exec was answered with " + command->rejection->complaint());
  }
  return command;
}

void Interview::await_exit(const Recording& command, uint64_t status) {
  await([&] { return command.exit.has_value(); }, "no exit event came");
  const uint64_t reported = command.exit.value().status;
  require(reported == status,
          with_errors(fmt::format("the status was {} instead of {}", reported, status), command));
}

std::string Interview::run(const Sandbox& sandbox, const std::string& script,
                           const std::vector<std::string>& more) {
  const auto command = start(sandbox, script, more);
  await_exit(*command, 0);
  return command->output;
}

Sleepers Interview::start_sleepers(const Sandbox& sandbox) {
  static int seconds = 60;
  const std::string duration = std::to_string(++seconds);
  Sleepers sleepers{
      start(sandbox, R"(trap "" TERM HUP; $(command -v setsid) sleep $3 & sleep $3 & echo; wait)",
            {duration}),
      fmt::format("sleep{0}{1}{0}", '\0', duration)};
  const Recording& command = *sleepers.command;
  await([&] { return !command.output.empty() || command.exit; }, "no output came");
  const bool seen =
      connection_.await([&] { return sleepers.alive() >= 2 || command.exit; }, deadline());
  require(!command.exit, with_errors("a command that sleeps for a minute ended at once", command));
  if (!seen) {
    throw Untried{"the sandbox's processes cannot be seen from its host"};
  }
  return sleepers;
}

}  // namespace sandproof::adapter
