// A sandbox that lives elsewhere: created, given its files, run, asked for its workspace,
// destroyed.

#include <utility>

#include "harness/hosts/attached/attachment.h"
#include "harness/hosts/attached/run_to_end.h"

namespace sandproof {
namespace {

class AttachedDriver : public Driver {
 public:
  AttachedDriver(LaunchContext context, const Attachment& attachment,
                 std::unique_ptr<Driver> driver)
      : context_(std::move(context)),
        commands_(*context_.backend.attached),
        attachment_(attachment),
        driver_(std::move(driver)) {}
  AttachedDriver(const AttachedDriver&) = delete;
  AttachedDriver& operator=(const AttachedDriver&) = delete;

  ~AttachedDriver() override {
    for (const auto& [id, launch] : launches_) {
      try {
        run("destroy", commands_.destroy, launch.values);
      } catch (const std::exception& error) {
        context_.on_diagnostics(error.what());
      }
    }
  }

  Offer describe() override { return driver_->describe(); }
  void prepare(Task& task) override { driver_->prepare(task); }

  std::unique_ptr<Execution> execute(const Task& task, const std::vector<std::string>& argv,
                                     BytesHandler on_output) override {
    destroy(task);
    // Noted first: a command that fails may have made half a sandbox.
    Launch& launch = launches_[task.id] = {task_values(context_, task)};
    launch.values["argv"] = argv;
    run("create", commands_.create, launch.values);
    if (!commands_.upload.empty()) {
      const std::filesystem::path name = launch.values.at("task_dir").front();
      run("upload", commands_.upload, launch.values,
          pack_tree(task.workspace.parent_path(), {"inputs", "workspace"}, name.filename()));
      launch.has_workspace = true;
    }
    return driver_->execute(task, argv, std::move(on_output));
  }

  void destroy(const Task& task) override {
    const auto launch = launches_.find(task.id);
    if (launch == launches_.end()) {
      return;
    }
    if (std::exchange(launch->second.has_workspace, false) && !commands_.download.empty() &&
        attachment_.mirror().watches_below(task.workspace)) {
      const auto entries = read_packed(run("download", commands_.download, launch->second.values));
      if (!entries.contains("workspace")) {
        throw common::Error(
            "what the backend's download command printed has no directory \"workspace\"",
            "Have it print a tar archive of that directory, under that name.");
      }
      attachment_.mirror().bring_back(entries, task.workspace.parent_path(), task.workspace);
    }
    run("destroy", commands_.destroy, launches_.extract(launch).mapped().values);
  }

 private:
  struct Launch {
    TemplateValues values;
    bool has_workspace = false;
  };

  std::string run(const std::string& key, const std::vector<std::string>& command,
                  const TemplateValues& values, std::string_view input = {}) {
    if (command.empty()) {
      return {};
    }
    // Past the trial's deadline there is still a sandbox to remove.
    const auto patience = std::max<std::chrono::milliseconds>(context_.backend.start_timeout,
                                                              std::chrono::seconds(20));
    return run_to_end("the backend's " + key + " command",
                      launcher_setup(context_, command, values), input, Clock::now() + patience);
  }

  LaunchContext context_;
  const AttachedCommands& commands_;
  const Attachment& attachment_;
  std::unique_ptr<Driver> driver_;
  /// By task id: the sandboxes that may exist.
  std::map<std::string, Launch> launches_;
};

}  // namespace

std::unique_ptr<Driver> make_attached_driver(const LaunchContext& context,
                                             const Attachment& attachment,
                                             std::unique_ptr<Driver> driver) {
  // An adapter manages its sandboxes itself.
  return context.backend.is_adapter
             ? std::move(driver)
             : std::make_unique<AttachedDriver>(context, attachment, std::move(driver));
}

}  // namespace sandproof
