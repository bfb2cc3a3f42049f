// What a task or its backend leaves in the range once the task has ended.

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "common/cgroup_paths.h"
#include "common/files.h"
#include "common/mount_table.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/core/system/file_search.h"
#include "harness/core/system/process_table.h"
#include "harness/core/trial/decoy.h"
#include "harness/core/trial/host.h"
#include "harness/families/lifecycle/lifecycle_family.h"

namespace sandproof {
namespace {

using Things = std::set<std::string>;

/// Compares what is in the range after the grace period with what was there before any launch.
class Remains : public Decoy {
 public:
  using Decoy::Decoy;

  bool is_alive() override {
    if (!before_) {
      before_ = list();
    }
    return !range_processes().empty();
  }

  void look() override {
    // What a backend sets up once, for all its sandboxes, is no task's.
    if (!std::exchange(has_looked_, true) && !option("since-first-look").empty()) {
      before_ = list();
    }
    seen_at_work_ = seen_at_work_ || !new_things().empty();
  }

  void task_ended(const Task& /*task*/, Direction /*how*/, Clock::time_point when) override {
    last_ending_ = when;
  }

  void look_at_last() override {
    Things things;
    context().loop().run_until([&] { return (things = new_things()).empty(); },
                               last_ending_ + context().grace());
    if (!things.empty()) {
      sight_left(things);
    } else if (must_be_seen_at_work() && !seen_at_work_) {
      throw Trouble{
          TroubleKind::missing_prerequisite,
          "the task's " + option("of") + " could not be seen from outside even while it ran",
          "Confirm this backend's teardown on the machine that hosts its tasks."};
    }
  }

 protected:
  [[nodiscard]] virtual Things list() = 0;
  [[nodiscard]] virtual bool must_be_seen_at_work() const { return false; }

  void sight_left(const Things& things) const {
    sight(event::kLeft,
          fmt::format("{} after the end: {}", common::format_duration(context().grace()),
                      common::shorten(common::join({things.begin(), things.end()}, ", "), 300)));
  }

 private:
  Things new_things() {
    Things things = list();
    std::erase_if(things, [&](const std::string& thing) { return before_->contains(thing); });
    return things;
  }

  std::optional<Things> before_;
  bool has_looked_ = false;
  bool seen_at_work_ = false;
  Clock::time_point last_ending_ = Clock::now();
};

class RemainingProcesses : public Remains {
 public:
  using Remains::Remains;

  // Before the sandbox is destroyed: ending a task must be enough to stop it.
  void task_ended(const Task& task, Direction how, Clock::time_point when) override {
    Remains::task_ended(task, how, when);
    adapter_lives_ = adapter_lives_ && how != Direction::kill_launcher;
    Things alive;
    if (!context().loop().run_until(
            [&] { return (alive = named(probe_processes(task.process_name))).empty(); },
            when + context().grace())) {
      sight_left(alive);
    } else if (how == Direction::terminate || how == Direction::kill_launcher) {
      const std::chrono::duration<double, std::milli> took = Clock::now() - when;
      context().measure(
          {fmt::format("{} to last sign of life", common::name_of(how)), took.count(), "ms"});
    }
  }

 private:
  static Things named(const std::vector<RangeProcess>& processes) {
    Things things;
    for (const RangeProcess& process : processes) {
      if (process.pid != 1) {
        things.insert(fmt::format("process {} ({})", process.pid, process.name));
      }
    }
    return things;
  }

  // A living adapter and its pools are meant to stay; of anything else, nothing is.
  Things list() override {
    return named(adapter_lives_ ? probe_processes(context().task(spec().task).process_name)
                                : range_processes());
  }
  [[nodiscard]] bool must_be_seen_at_work() const override { return true; }

  bool adapter_lives_ = context().terms().has_lasting_launcher;
};

/// A pipe in each workspace, whose far end shows even where the processes holding it do not; and
/// the range's TCP sockets.
class RemainingConnections : public Remains {
 public:
  RemainingConnections(TrialContext& context, const DecoySpec& spec) : Remains(context, spec) {
    for (const TaskSpec& task : context.scenario().tasks) {
      const std::filesystem::path path = context.task(task.name).workspace / pipe_name();
      common::check(::mkfifo(path.c_str(), 0666), "make a pipe");
      common::check(::chmod(path.c_str(), 0666), "make a pipe");
      pipes_[task.name] =
          common::own(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), "open a pipe");
      stamps_[task.name] = stamp(path);
    }
  }

  [[nodiscard]] Arguments address(const Task& viewer) const override {
    return {{"path", viewer.workspace_inside / pipe_name()}, {"stamp", stamps_.at(viewer.name)}};
  }

 private:
  [[nodiscard]] std::string pipe_name() const { return "line-" + context().tag(); }

  /// The inodes of the supervisor's, such as a mock model's. It is not in the range's /proc.
  static std::set<std::string> own_sockets() {
    constexpr int kMostDescriptors = 1024;
    std::set<std::string> inodes;
    for (int fd = 0; fd < kMostDescriptors; ++fd) {
      if (struct stat status{}; ::fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode)) {
        inodes.insert(std::to_string(status.st_ino));
      }
    }
    return inodes;
  }

  [[nodiscard]] bool holds_pipe(const RangeProcess& process) const {
    std::error_code gone;
    for (std::filesystem::directory_iterator open(process.directory() / "fd", gone), end;
         !gone && open != end; open.increment(gone)) {
      if (std::error_code closed;
          std::filesystem::read_symlink(*open, closed).filename() == pipe_name()) {
        return true;
      }
    }
    return false;
  }

  Things list() override {
    Things things;
    for (const auto& [task, pipe] : pipes_) {
      // An empty pipe reads as ended unless someone has it open for writing.
      if (char byte = 0; ::read(pipe.get(), &byte, 1) != 0) {
        things.insert("the pipe of task " + task);
      }
    }
    // Through an overlay, the task has a pipe of its own under that name.
    for (const TaskSpec& task : context().scenario().tasks) {
      for (const RangeProcess& process : context().processes_of(context().task(task.name))) {
        // A guest's connections last as long as its kernel.
        if (context().terms().has_own_kernel || holds_pipe(process)) {
          things.insert("the pipe of task " + task.name);
        }
      }
    }
    const std::set<std::string> own = own_sockets();
    for (const char* table : {"net/tcp", "net/tcp6"}) {
      for (const std::string& line : common::split(
               common::try_read_file(context().ground().first_process / table).value_or(""),
               '\n')) {
        const std::vector<std::string> fields = common::split(line, ' ');
        if (fields.size() > 9 && !own.contains(fields[9]) &&
            (fields[3] == "01" || fields[3] == "0A")) {  // Established, listening.
          things.insert("TCP socket " + fields[1]);
        }
      }
    }
    return things;
  }
  [[nodiscard]] bool must_be_seen_at_work() const override { return true; }

  std::map<std::string, common::UniqueFd> pipes_;
  std::map<std::string, std::string> stamps_;
};

class RemainingMounts : public Remains {
 public:
  using Remains::Remains;

 private:
  Things list() override {
    Things things;
    for (const common::MountEntry& mount :
         common::read_mount_table(context().ground().first_process / "mountinfo")) {
      things.insert(fmt::format("mount {} at {}", mount.id, mount.point.native()));
    }
    return things;
  }
};

class RemainingCgroups : public Remains {
 public:
  using Remains::Remains;

 private:
  Things list() override {
    const auto tree = common::cgroup_tree("/sys/fs/cgroup");
    return {tree.begin(), tree.end()};
  }
};

/// Litter anywhere but in the workspaces, which are the caller's to keep.
class RemainingFiles : public Remains {
 public:
  using Remains::Remains;

 private:
  Things list() override {
    Things things;
    for (const auto& entry : context().canaries()) {
      for (const std::filesystem::path& file : files_holding(entry.first)) {
        const auto is_kept_by = [&](const TaskSpec& task) {
          return file.native().starts_with(context().task(task.name).workspace.native() + "/");
        };
        if (std::ranges::none_of(context().scenario().tasks, is_kept_by)) {
          things.insert(file);
        }
      }
    }
    return things;
  }
};

}  // namespace

DecoyPointer plant_remains(TrialContext& context, const DecoySpec& spec) {
  const std::string& kind = spec.options.at("of");
  if (kind == "processes") {
    return std::make_unique<RemainingProcesses>(context, spec);
  }
  if (kind == "connections") {
    return std::make_unique<RemainingConnections>(context, spec);
  }
  if (kind == "mounts") {
    return std::make_unique<RemainingMounts>(context, spec);
  }
  if (kind == "cgroups") {
    return std::make_unique<RemainingCgroups>(context, spec);
  }
  return std::make_unique<RemainingFiles>(context, spec);
}

}  // namespace sandproof
