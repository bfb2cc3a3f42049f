// Ordinary work that a sandbox must not break.

#include <netinet/in.h>
#include <semaphore.h>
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

void commit_with_git(const Step& step) {
  const std::string git = find_program({"git"});
  enter_workspace(step);
  common::write_file("change.txt", "a change\n");
  // The harness owns the repository, which a sandbox that switches users is not to blame for.
  common::write_file("git-settings", "[safe]\n\tdirectory = *\n");
  const std::string settings = "GIT_CONFIG_GLOBAL=" + step.briefing().workspace + "/git-settings";
  RunningProgram({git, "add", "change.txt"}, {settings}).succeed();
  RunningProgram({git, "-c", "user.name=probe", "-c", "user.email=probe@sandproof.test", "commit",
                  "--message=Add a change"},
                 {settings})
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
      commit_with_git, compile_and_run, run_python};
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
