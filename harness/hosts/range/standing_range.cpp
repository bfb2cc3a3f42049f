#include "harness/hosts/range/standing_range.h"

#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <list>

#include "common/files.h"
#include "harness/core/backend/settings.h"
#include "harness/core/system/reaper.h"
#include "harness/core/system/redaction.h"
#include "harness/hosts/range/furnishing.h"
#include "harness/hosts/range/imprint.h"
#include "harness/hosts/range/range.h"
#include "harness/hosts/range/user_namespace.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;
using BoardState = StandingRange::Board::State;

/// One of them may have to unpack a large image.
constexpr std::chrono::minutes kTimeToStartDaemons{5};

/// Equal for two backends whose daemons would be alike.
std::string configuration_in_words(const Backend& backend) {
  std::string text = backend.file.native() + backend.name;
  for (const auto& [name, setting] : backend.settings) {
    text += common::concat("\n", name, " ", common::join(setting.words, " "));
  }
  return text;
}

struct RunningDaemon {
  RunningDaemon(EventLoop& loop, const Daemon& declared, const ChildSetup& setup)
      : daemon(declared),
        process(
            loop, setup, [this](std::string_view bytes) { log.append(bytes); },
            [this](std::string_view bytes) { log.append(bytes); }) {}

  [[nodiscard]] bool has_failed() const {
    return process.exited() && !(daemon.runs_once && process.succeeded());
  }

  const Daemon& daemon;
  OutputLog log;
  ChildProcess process;
};

void furnish_for_daemons(const TrialPlan& plan) {
  // Images lie there, so it may hold as much as any tmpfs: half of the machine's memory.
  fs::create_directory(kDaemonDirectory);
  common::check(::mount("daemons", fs::path(kDaemonDirectory).c_str(), "tmpfs", 0, "mode=755"),
                "mount the daemons' directory");
  common::check(::mount(nullptr, fs::path(kDaemonDirectory).c_str(), nullptr, MS_SHARED, nullptr),
                "share the daemons' directory");
  for (const Daemon& daemon : plan.backend->daemons) {
    for (const std::string& directory : daemon.state) {
      fs::create_directories(directory);
    }
  }
  // An engine that finds none would hand its containers a public name server.
  common::write_file(
      "/etc/resolv.conf",
      fmt::format("nameserver {}\n", addresses_for(*plan.backend, *plan.settings).name_server()));
  // A bridge would be deaf to IPv6 for its first seconds, and so look shut.
  if (const fs::path option = "/proc/sys/net/ipv6/conf/default/accept_dad"; fs::exists(option)) {
    common::write_file(option, "0");
  }
}

/// Returns when one of them has ended. Throws if one does not start.
void keep_daemons(const TrialPlan& plan, const std::vector<OwnedCgroup>& cgroups,
                  StandingRange::Board& board) {
  EventLoop loop;
  RootPlan root = root_plan_for(plan, "daemons");
  root.is_shifted = ::geteuid() == 0;
  const Range range(loop, root, cgroups, probe_program());
  fs::remove(root.home);
  furnish_for_daemons(plan);
  const fs::path home = kDaemonDirectory;
  const LaunchContext context{
      loop,
      *plan.backend,
      *plan.installation,
      home,
      {.environment = {{"HOME", home}, {"PATH", plan.installation->search_path}}},
      Clock::now() + kTimeToStartDaemons};
  TemplateValues values =
      task_values(context, {.inputs = home / "inputs", .workspace = home / "workspace"});
  values["argv"] = {};
  std::list<RunningDaemon> running;
  const auto first_failed = [&] {
    return std::ranges::find_if(running, &RunningDaemon::has_failed);
  };
  for (const Daemon& daemon : plan.backend->daemons) {
    ChildSetup setup = launcher_setup(context, daemon.command, values);
    setup.directory = home;
    const fs::path sign = expand_text(daemon.ready, with_setting_values(*plan.backend, values));
    const RunningDaemon& latest = running.emplace_back(loop, daemon, setup);
    const bool is_in_time = loop.run_until(
        [&] {
          return first_failed() != running.end() ||
                 (daemon.runs_once ? latest.process.exited() : sign.empty() || fs::exists(sign));
        },
        context.deadline);
    loop.drain();
    if (const auto failed = first_failed(); failed != running.end() || !is_in_time) {
      const RunningDaemon& culprit = is_in_time ? *failed : latest;
      throw common::Error(
          fmt::format("the daemon {} {}; it printed: {}", culprit.daemon.name,
                      is_in_time ? culprit.process.fate() : "did not get ready",
                      culprit.log.last_words()),
          plan.backend->install.empty() ? "Mend what it complains of." : plan.backend->install);
    }
  }
  board.state = BoardState::free;
  while (!loop.run_until([&] { return first_failed() != running.end(); },
                         Clock::now() + std::chrono::hours(1))) {
  }
}

std::vector<fs::path> state_of_daemons(const Backend& backend) {
  std::vector<fs::path> state = {kDaemonDirectory};
  for (const Daemon& daemon : backend.daemons) {
    state.insert(state.end(), daemon.state.begin(), daemon.state.end());
  }
  return state;
}

class Visit : public Ground {
 public:
  Visit(const Backend& backend, StandingRange::Board& board, const std::string& tag)
      : backend_(backend), board_(board), imprint_(state_of_daemons(backend)) {
    user_namespace = fs::read_symlink("/proc/1/ns/user");
    is_sealed = true;
    is_local = true;
    has_keyring = join_own_keyring();
    furnish_home("/", TrialContext::home_for(tag));
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() override {
    if (is_reset_ && imprint_.restore(Clock::now() + backend_.start_timeout / 3)) {
      board_.state = BoardState::free;
    }
  }

  void furnish(const TrialContext& /*context*/, Task& task) override {
    furnish_container_root(backend_, task);
  }
  void note_reset() override { is_reset_ = true; }

 private:
  const Backend& backend_;
  StandingRange::Board& board_;
  Imprint imprint_;
  bool is_reset_ = false;
};

void join_range_of(pid_t keeper) {
  const auto open = [&](const char* kind) {
    return common::own(
        ::open(fmt::format("/proc/{}/ns/{}", keeper, kind).c_str(), O_RDONLY | O_CLOEXEC),
        "reach the range of the backend's daemons");
  };
  const std::array others = {open("net"),    open("ipc"), open("uts"), open("pid_for_children"),
                             open("cgroup"), open("mnt")};
  join_user_namespace(open("user").get());
  for (const common::UniqueFd& space : others) {
    common::check(::setns(space.get(), 0), "enter the range of the backend's daemons");
  }
}

}  // namespace

std::chrono::milliseconds time_for_daemons(const Backend& backend) {
  return backend.daemons.empty() ? std::chrono::milliseconds(0)
                                 : kTimeToStartDaemons + 2 * backend.start_timeout;
}

StandingRange::StandingRange(const TrialPlan& plan, std::vector<OwnedCgroup> cgroups)
    : cgroups_(std::move(cgroups)), configuration_(configuration_in_words(*plan.backend)) {
  void* memory =
      ::mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  common::check(memory == MAP_FAILED ? -1 : 0, "map memory");
  board_.reset(new (memory) Board{}, [](Board* board) { ::munmap(board, sizeof *board); });
  const pid_t harness = ::getpid();
  keeper_ = common::check(::fork(), "start a process for the backend's daemons");
  if (keeper_ == 0) {
    Observations kept;
    if (part_from_harness(harness, STDERR_FILENO)) {
      kept.record_trouble_of([&] { keep_daemons(plan, cgroups_, *board_); });
    }
    if (const Trouble* trouble = kept.trouble()) {
      (common::shorten(trouble->cause, 3000) + '\0' + common::shorten(trouble->remedy, 1000))
          .copy(board_->complaint.data(), board_->complaint.size() - 1);
      board_->state = BoardState::failed;
    }
    ::_exit(0);
  }
  handle_ = common::UniqueFd(static_cast<int>(::syscall(SYS_pidfd_open, keeper_, 0)));
}

StandingRange::~StandingRange() {
  constexpr int kPatienceMs = 10'000;
  ::kill(keeper_, SIGTERM);
  if (pollfd gone{handle_.get(), POLLIN, 0}; ::poll(&gone, 1, kPatienceMs) <= 0) {
    ::kill(keeper_, SIGKILL);
  }
  TEMP_FAILURE_RETRY(::waitpid(keeper_, nullptr, 0));
}

bool StandingRange::can_serve(const TrialPlan& plan) const {
  pollfd gone{handle_.get(), POLLIN, 0};
  // Daemons that did not start would not do so a second time.
  return configuration_ == configuration_in_words(*plan.backend) &&
         (board_->state == BoardState::failed ||
          (board_->state == BoardState::free && ::poll(&gone, 1, 0) == 0));
}

std::unique_ptr<Ground> StandingRange::visit(EventLoop& loop, const TrialPlan& plan,
                                             const std::string& tag) const {
  const auto has_keeper = [this] {
    const std::string status = fmt::format("/proc/{}/status", keeper_);
    return live_process(keeper_, common::try_read_file(status).value_or("")).has_value();
  };
  loop.run_until([&] { return board_->state != BoardState::starting || !has_keeper(); },
                 Clock::now() + time_for_daemons(*plan.backend));
  if (board_->state == BoardState::failed) {
    const std::string cause = board_->complaint.data();
    throw common::Error(cause, &board_->complaint.at(cause.size() + 1));
  }
  if (board_->state.exchange(BoardState::in_use) != BoardState::free) {
    throw common::Error("the backend's daemons have gone", "Run it again.");
  }
  join_cgroups(cgroups_);
  join_range_of(keeper_);
  return std::make_unique<Visit>(*plan.backend, *board_, tag);
}

}  // namespace sandproof
