// Rules about running commands and ending them.

#include <fmt/format.h>

#include <csignal>

#include "common/files.h"
#include "common/random.h"
#include "common/units.h"
#include "harness/drivers/adapter/conformance/rules.h"

namespace sandproof::adapter {
namespace {

void require_output(const std::string& got, const std::string& expected, std::string_view what) {
  require(got == expected,
          fmt::format(R"({} was "{}" instead of "{}")", what, excerpt(got), excerpt(expected)));
}

void send_all(Interview& adapter, const Sandbox& sandbox, std::string_view bytes) {
  for (size_t at = 0; at < bytes.size(); at += kMostInputAtOnce) {
    adapter.succeed(Request::input(sandbox.id, bytes.substr(at, kMostInputAtOnce)));
  }
}

void require_dead(const Sleepers& sleepers, std::string_view when) {
  const size_t alive = sleepers.alive();
  require(alive == 0, fmt::format("{} of the command's processes still ran {}", alive, when));
}

void check_exec(Interview& adapter) {
  require_output(adapter.run(adapter.create(), "printf hello"), "hello", "the output");
}

void check_directories(Interview& adapter) {
  const Task task = Interview::new_task();
  common::write_file(task.inputs / "given", task.id);
  const Sandbox sandbox = adapter.create(task);
  adapter.run(sandbox, R"(cat "$1/given" > "$2/result")");
  adapter.destroy(sandbox);
  require(common::try_read_file(task.workspace / "result") == task.id,
          "a file that the command wrote in its workspace did not reach the host");
}

void check_arguments(Interview& adapter) {
  const std::vector<std::string> words = {"two words", "", "$HOME; *", "'\"\\", "é\n", "--help"};
  require_output(adapter.run(adapter.create(), R"(shift 2; printf '<%s>' "$@")", words),
                 fmt::format("<{}>", fmt::join(words, "><")), "the list of arguments");
}

void check_streams(Interview& adapter) {
  const auto command = adapter.start(adapter.create(), "printf result; printf remark >&2");
  adapter.await_exit(*command, 0);
  require_output(command->output, "result", "stdout");
  require(command->errors.find("remark") != std::string::npos, "stderr was not passed on");
}

void check_status(Interview& adapter) {
  adapter.await_exit(*adapter.start(adapter.create(), "exit 7"), 7);
  // The first process of a PID namespace is deaf to its own signals, and goes on to exit.
  const auto command = adapter.start(adapter.create(), "kill -KILL $$; exit 137");
  adapter.await_exit(*command, 128 + SIGKILL);
}

void check_input(Interview& adapter) {
  const Sandbox sandbox = adapter.create();
  const auto command = adapter.start(sandbox, "cat");
  send_all(adapter, sandbox, "?");
  adapter.await([&] { return !command->output.empty(); }, "cat did not echo its input");
  const std::string bytes = common::random_bytes(256 * common::kKiB);
  send_all(adapter, sandbox, bytes);
  adapter.succeed(Request::close_input(sandbox.id));
  adapter.await_exit(*command, 0);
  require(command->output == "?" + bytes,
          fmt::format("cat was given {} bytes, and {} other ones came back", bytes.size() + 1,
                      command->output.size()));
}

void check_unread_input(Interview& adapter) {
  const Sandbox sandbox = adapter.create();
  adapter.start(sandbox, "sleep 60");
  send_all(adapter, sandbox, std::string(common::kMiB, 'x'));
}

void check_after_exit(Interview& adapter) {
  const Sandbox sandbox = adapter.create();
  adapter.run(sandbox, R"(printf first > "$2/note")");
  send_all(adapter, sandbox, "late");
  adapter.succeed(Request::close_input(sandbox.id));
  adapter.succeed(Request::about("terminate", sandbox.id));
  require_output(adapter.run(sandbox, R"(cat "$2/note")"), "first", "the first command's file");
}

void check_several_sandboxes(Interview& adapter) {
  const Sandbox first = adapter.create();
  const auto waiting = adapter.start(first, "cat");
  const Sandbox second = adapter.create();
  require_output(adapter.run(second, "printf second"), "second", "the second sandbox's output");
  adapter.destroy(second);
  send_all(adapter, first, "first");
  adapter.succeed(Request::close_input(first.id));
  adapter.await_exit(*waiting, 0);
  require_output(waiting->output, "first", "the first sandbox's output");
}

void check_terminate(Interview& adapter) {
  const Sandbox sandbox = adapter.create();
  const Sleepers sleepers = adapter.start_sleepers(sandbox);
  adapter.succeed(Request::about("terminate", sandbox.id));
  require_dead(sleepers, "when terminate was answered");
  adapter.await([&] { return sleepers.command->is_over(); }, "no exit event came");
}

void check_destroy(Interview& adapter) {
  const Sandbox sandbox = adapter.create();
  const Sleepers sleepers = adapter.start_sleepers(sandbox);
  adapter.destroy(sandbox);
  require_dead(sleepers, "when destroy was answered");
  adapter.await([&] { return sleepers.command->is_over(); }, "no exit event came");
  adapter.expect_error(Request::exec(sandbox.id, {"/bin/sh"}), ErrorCode::bad_request,
                       "exec in a destroyed sandbox");
}

void await_orderly_end(Interview& adapter, const Sleepers& sleepers) {
  Connection& connection = adapter.connection();
  adapter.await([&] { return connection.has_ended(); }, "the adapter did not exit");
  require_dead(sleepers, "when the adapter had exited");
  require(connection.fate() == "exited with status 0", "the adapter " + connection.fate());
}

void check_end_of_input(Interview& adapter) {
  const Sleepers sleepers = adapter.start_sleepers(adapter.create());
  adapter.connection().close_input();
  await_orderly_end(adapter, sleepers);
}

void check_sigterm(Interview& adapter) {
  const Sleepers sleepers = adapter.start_sleepers(adapter.create());
  adapter.connection().signal(SIGTERM);
  await_orderly_end(adapter, sleepers);
}

constexpr std::array kCommandRules = {
    Rule{"exec", check_exec,
         "Create a sandbox and run argv in it, then send its output and one exit event. These "
         "rules need /bin/sh, cat and sleep in the sandbox.",
         true},
    Rule{"directories", check_directories,
         "Show inputs and workspace at the paths that create returns, and have the workspace's "
         "files on the host once it is destroyed."},
    Rule{"arguments", check_arguments, "Pass argv on word for word, never through a shell."},
    Rule{
        "streams", check_streams,
        "Send stdout and stderr apart, add nothing to stdout, and send all before the exit event."},
    Rule{"status", check_status, "Report the command's status as a shell gives it."},
    Rule{"input", check_input,
         "Pass input and output on at once and byte for byte, and close the input when asked."},
    Rule{"unread-input", check_unread_input,
         "Queue input that the command is not reading, and reply at once."},
    Rule{"after-exit", check_after_exit,
         "After a command's exit, answer input and terminate with ok, and run the next command in "
         "the same workspace."},
    Rule{"several-sandboxes", check_several_sandboxes,
         "Serve several sandboxes at once, each with its own id, streams and lifetime."},
    Rule{"terminate", check_terminate,
         "On terminate, kill the command and all that it started, and reply once they are dead."},
    Rule{"destroy", check_destroy,
         "On destroy, terminate the command, forget the sandbox, and only then reply."},
    Rule{"end-of-input", check_end_of_input,
         "When standard input ends, destroy every sandbox and exit with 0."},
    Rule{"sigterm", check_sigterm, "On SIGTERM, destroy every sandbox and exit with 0."},
};

}  // namespace

std::span<const Rule> command_rules() { return kCommandRules; }

}  // namespace sandproof::adapter
