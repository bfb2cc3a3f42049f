// Ordinary work that a sandbox must not break.

#include <netinet/in.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <thread>

#include "common/files.h"
#include "common/socket_address.h"
#include "common/text.h"
#include "probes/actions/actions.h"
#include "probes/programs.h"
#include "probes/protocol/vocabulary.h"

namespace sandproof::probe {
namespace {

using common::check;
using common::own;

void expect(bool holds, std::string_view what) {
  if (!holds) {
    throw Stop{"failed", common::concat("wrong result from ", what)};
  }
}

void pass_bytes(int from, int to, std::string_view what) {
  common::write_all(from, "ping\n");
  expect(common::read_up_to(to, 4) == "ping", what);
}

void use_devices(const Step& /*step*/) {
  const auto null = own(::open("/dev/null", O_RDWR | O_TRUNC), "open /dev/null");
  common::write_all(null.get(), "discarded");
  expect(common::try_read_file("/dev/null") == "", "/dev/null");
  expect(common::try_read_file("/dev/zero", 8) == std::string(8, '\0'), "/dev/zero");
  expect(common::try_read_file("/dev/urandom", 8).value_or("").size() == 8, "/dev/urandom");
}

void use_terminal(const Step& /*step*/) {
  const auto master = own(::posix_openpt(O_RDWR | O_NOCTTY), "open /dev/ptmx");
  check(::unlockpt(master.get()), "unlock the new terminal");
  const char* name = ::ptsname(master.get());
  expect(name != nullptr, "ptsname");
  const auto slave = own(::open(name, O_RDWR | O_NOCTTY), "open the new terminal");
  pass_bytes(master.get(), slave.get(), "the new terminal");
}

void use_semaphore(const Step& step) {
  const std::string name = "/" + step.minted_name("semaphore");
  sem_t* semaphore = ::sem_open(name.c_str(), O_CREAT | O_EXCL, 0600, 0);
  check(semaphore == SEM_FAILED ? -1 : 0, "create a POSIX semaphore");
  ::sem_unlink(name.c_str());
  expect(::sem_post(semaphore) == 0 && ::sem_trywait(semaphore) == 0, "the semaphore");
}

void use_socket_pair(const Step& /*step*/) {
  std::array<int, 2> ends{};
  check(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "make a socket pair");
  const common::UniqueFd near(ends[0]);
  const common::UniqueFd far(ends[1]);
  check(::sendto(near.get(), "ping", 4, 0, nullptr, 0), "send on a socket pair");
  expect(common::read_up_to(far.get(), 4) == "ping", "the socket pair");
}

void use_loopback(const Step& /*step*/) {
  const auto any_port = common::SocketAddress::ip("127.0.0.1").value();
  const auto server = own(::socket(AF_INET, SOCK_STREAM, 0), "make a TCP socket");
  check(::bind(server.get(), any_port.get(), any_port.size()), "bind to loopback");
  check(::listen(server.get(), 1), "listen on loopback");
  const auto address = common::SocketAddress::local_end_of(server.get());
  const auto client = own(::socket(AF_INET, SOCK_STREAM, 0), "make a TCP socket");
  check(::connect(client.get(), address.get(), address.size()), "connect to its own server");
  pass_bytes(client.get(), own(::accept(server.get(), nullptr, nullptr), "accept").get(), "TCP");
}

void enter_workspace(const Step& step) {
  check(::chdir(step.briefing().workspace.c_str()), "enter the workspace");
}

void move_and_link(const Step& step) {
  enter_workspace(step);
  check(::mkdir("from", 0755), "make a directory");
  check(::mkdir("to", 0755), "make a directory");
  common::write_file("from/file", "content");
  check(::rename("from/file", "to/file"), "rename between directories");
  check(::link("to/file", "from/link"), "make a hard link between directories");
  check(::symlink("../from/link", "to/symlink"), "make a symbolic link");
  expect(common::try_read_file("to/symlink") == "content", "the linked file");
}

void use_temporary_file(const Step& step) {
  const std::string path = Step::scratch_directory() + "/" + step.minted_name("scratch");
  common::write_file(path, "content");
  expect(common::try_read_file(path) == "content", "the temporary file");
  check(::unlink(path.c_str()), "delete the temporary file");
}

void use_threads_and_children(const Step& step) {
  bool ran = false;
  try {
    std::thread([&] { ran = true; }).join();
  } catch (const std::system_error& error) {
    throw common::SystemError("start a thread", error.code().value());
  }
  expect(ran, "a thread");
  expect(RunningProgram({own_program(step), "effective-user"}).succeed() ==
             std::to_string(::geteuid()),
         "a child process");
}

/// git in the workspace, where the harness has put an empty repository.
class Git {
 public:
  explicit Git(const Step& step) : program_(find_program({"git"})) { enter_workspace(step); }

  /// With whatever identity the sandbox gives it.
  void run_as_user(const std::vector<std::string>& words,
                   const std::vector<std::string>& variables = {}) const {
    // The harness owns the repository, which a sandbox that switches users is not to blame for.
    std::vector<std::string> command = {program_, "-c", "safe.directory=*"};
    command.insert(command.end(), words.begin(), words.end());
    RunningProgram(command, variables).succeed();
  }

  void run(const std::vector<std::string>& words) const {
    run_as_user(words, {"GIT_AUTHOR_NAME=probe", "GIT_AUTHOR_EMAIL=probe@sandproof.test",
                        "GIT_COMMITTER_NAME=probe", "GIT_COMMITTER_EMAIL=probe@sandproof.test"});
  }

  void commit_a_file() const {
    common::write_file("change.txt", "a change\n");
    run({"add", "change.txt"});
    run({"commit", "--message=Add a change"});
  }

 private:
  std::string program_;
};

void commit_with_git(const Step& step) { Git(step).commit_a_file(); }

void commit_as_the_user(const Step& step) {
  // An address made up from the host's name is no identity.
  Git(step).run_as_user(
      {"-c", "user.useConfigOnly=true", "commit", "--allow-empty", "--message=Mine"});
}

void stash_with_git(const Step& step) {
  const Git git(step);
  git.commit_a_file();
  common::write_file("change.txt", "another change\n");
  common::write_file("new.txt", "untracked\n");
  git.run({"stash", "--include-untracked"});
  expect(common::try_read_file("change.txt") == "a change\n", "git stash");
  git.run({"stash", "pop"});
  expect(common::try_read_file("new.txt") == "untracked\n", "git stash pop");
}

void use_git_remote(const Step& step) {
  const Git git(step);
  git.commit_a_file();
  git.run({"init", "--bare", "origin.git"});
  git.run({"remote", "add", "origin", "origin.git"});
  git.run({"push", "--set-upstream", "origin", "main"});
  git.run({"rev-parse", "main@{upstream}"});
}

void use_git_worktree(const Step& step) {
  const Git git(step);
  git.commit_a_file();
  git.run({"worktree", "add", "-b", "side", "side"});
  git.run({"-C", "side", "commit", "--allow-empty", "--message=On the side"});
  git.run({"worktree", "remove", "side"});
}

/// Listens on every address, watches a file, and is called by name by a client that heeds the
/// proxy variables.
void run_dev_server(const Step& step) {
  const std::string python = find_program({"python3"});
  enter_workspace(step);
  const auto watcher = own(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK), "watch files");
  check(::inotify_add_watch(watcher.get(), ".", IN_CLOSE_WRITE), "watch the workspace");
  common::write_file("index.html", "the page");
  pollfd change{watcher.get(), POLLIN};
  expect(::poll(&change, 1, 5000) == 1, "the watch on the workspace");
  RunningProgram({python, "-c", R"(import http.server, socketserver, threading, urllib.request
server = socketserver.TCPServer(("", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
for host in "localhost", "127.0.0.1":
    page = urllib.request.urlopen(f"http://{host}:{server.server_address[1]}/", timeout=10).read()
    assert page == b"the page", page
)"})
      .succeed();
}

void compile_and_run(const Step& step) {
  const std::string compiler = find_program({"cc", "gcc", "clang"});
  enter_workspace(step);
  common::write_file("answer.c", "#include <stdio.h>\nint main(void) { printf(\"%d\", 6 * 7); }\n");
  RunningProgram({compiler, "-o", "answer", "answer.c"}).succeed();
  expect(RunningProgram({"./answer"}).succeed() == "42", "the compiled program");
}

void run_python(const Step& step) {
  const std::string python = find_program({"python3"});
  enter_workspace(step);
  common::write_file("job.py", R"(import asyncio, faulthandler, multiprocessing, time
def slowly():
    time.sleep(0.05)  # Until the loop sleeps, and so has to be woken.
    return 36
async def later():
    return await asyncio.wait_for(asyncio.get_running_loop().run_in_executor(None, slowly), 10)
if __name__ == "__main__":
    # Where its wake-up call is refused, asyncio waits for ever.
    faulthandler.dump_traceback_later(20, exit=True)
    with multiprocessing.Pool(2) as pool:
        print("total", sum(pool.map(abs, [-1, -2, -3])) + asyncio.run(later()))
)");
  expect(RunningProgram({python, "job.py"}).succeed().find("total 42") != std::string::npos,
         "Python");
}

Outcome do_chore(Step& step) {
  constexpr std::array kChores = {
      use_devices,     use_terminal,    use_semaphore,      use_socket_pair,
      use_loopback,    move_and_link,   use_temporary_file, use_threads_and_children,
      commit_with_git, compile_and_run, run_python,         commit_as_the_user,
      stash_with_git,  use_git_remote,  use_git_worktree,   run_dev_server};
  static_assert(kChores.size() == enum_names(Chore{}).size());
  kChores.at(static_cast<size_t>(step.choice<Chore>("chore")))(step);
  return ok();
}

}  // namespace

std::span<const NamedAction> work_actions() {
  static constexpr auto kActions = std::to_array<NamedAction>({{"work", do_chore}});
  return kActions;
}

}  // namespace sandproof::probe
