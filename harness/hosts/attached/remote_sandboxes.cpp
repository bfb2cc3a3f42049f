// A sandbox that lives elsewhere: created, given its files, run, asked for its workspace,
// destroyed.

#include <utility>

#include "harness/hosts/attached/attachment.h"
#include "harness/hosts/attached/run_to_end.h"

namespace sandproof {
namespace {

class AttachedDriver : public WrappingDriver {
 public:
  AttachedDriver(LaunchContext context, const Mirror& mirror, std::unique_ptr<Driver> driver)
      : WrappingDriver(std::move(driver)),
        context_(std::move(context)),
        commands_(*context_.backend.attached),
        mirror_(mirror) {}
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
    return WrappingDriver::execute(task, argv, std::move(on_output));
  }

  void destroy(const Task& task) override {
    const auto launch = launches_.find(task.id);
    if (launch == launches_.end()) {
      return;
    }
    if (std::exchange(launch->second.has_workspace, false) && !commands_.download.empty() &&
        mirror_.watches_below(task.workspace)) {
      const auto entries = read_packed(run("download", commands_.download, launch->second.values));
      if (!entries.contains("workspace")) {
        throw common::Error(
            "what the backend's download command printed has no directory \"workspace\"",
            "Have it print a tar archive of that directory, under that name.");
      }
      mirror_.bring_back(entries, task.workspace.parent_path(), task.workspace);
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
  const Mirror& mirror_;
  /// By task id: the sandboxes that may exist.
  std::map<std::string, Launch> launches_;
};

}  // namespace

std::unique_ptr<Driver> Attachment::wrap(const LaunchContext& context,
                                         std::unique_ptr<Driver> driver) {
  // An adapter manages its sandboxes itself.
  return context.backend.is_adapter
             ? std::move(driver)
             : std::make_unique<AttachedDriver>(context, mirror_, std::move(driver));
}

}  // namespace sandproof
