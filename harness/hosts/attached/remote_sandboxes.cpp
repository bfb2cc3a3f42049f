// A sandbox that lives elsewhere: created, given its files, run, asked for its workspace,
// destroyed.

#include <utility>

#include "common/files.h"
#include "common/units.h"
#include "harness/hosts/attached/attachment.h"
#include "harness/hosts/attached/bridged_sandboxes.h"
#include "harness/hosts/attached/one_shot.h"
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
    for (const auto& [id, made] : launches_) {
      try {
        run("destroy", commands_.destroy, made.values);
      } catch (const std::exception& error) {
        context_.on_diagnostics(error.what());
      }
    }
  }

  std::unique_ptr<Execution> execute(const Task& task, const std::vector<std::string>& argv,
                                     BytesHandler on_output) override {
    if (!commands_.is_one_shot) {
      launch(task, argv);
      return WrappingDriver::execute(task, argv, std::move(on_output));
    }
    const auto upload = [this, &task](const std::string& parcel) {
      common::write_file(task.inputs / kParcelFile, parcel);
      launch(task, {});
      std::filesystem::remove(task.inputs / kParcelFile);
    };
    const auto run_there = [this, &task](const std::vector<std::string>& words) {
      return output_of(task, words);
    };
    const auto end = [this, &task](bool early) {
      if (early) {
        destroy(task);
      }
    };
    return make_one_shot_execution(task, {upload, run_there, end}, std::move(on_output));
  }

  void destroy(const Task& task) override {
    const auto found = launches_.find(task.id);
    if (found == launches_.end()) {
      return;
    }
    if (std::exchange(found->second.has_workspace, false) && !commands_.download.empty() &&
        mirror_.watches_below(task.workspace)) {
      const auto entries = read_packed(run("download", commands_.download, found->second.values));
      if (!entries.contains("workspace")) {
        throw common::Error(
            "what the backend's download command printed has no directory \"workspace\"",
            "Have it print a tar archive of that directory, under that name.");
      }
      mirror_.bring_back(entries, task.workspace.parent_path(), task.workspace);
    }
    run("destroy", commands_.destroy, launches_.extract(found).mapped().values);
  }

 private:
  struct Launch {
    TemplateValues values;
    bool has_workspace = false;
  };

  void launch(const Task& task, const std::vector<std::string>& argv) {
    destroy(task);
    // Noted first: a command that fails may have made half a sandbox.
    Launch& made = launches_[task.id] = {task_values(context_, task)};
    made.values["argv"] = argv;
    run("create", commands_.create, made.values);
    if (!commands_.upload.empty()) {
      const std::filesystem::path name = made.values.at("task_dir").front();
      run("upload", commands_.upload, made.values,
          pack_tree(task.workspace.parent_path(), {"inputs", "workspace"}, name.filename()));
      made.has_workspace = true;
    }
  }

  std::string output_of(const Task& task, const std::vector<std::string>& argv) {
    constexpr uint64_t kMostKept = 16 * common::kMiB;
    std::string output;
    const auto command = WrappingDriver::execute(task, argv, [&](std::string_view bytes) {
      output += output.size() < kMostKept ? bytes : "";
    });
    command->close_input();
    if (!context_.loop.run_until(
            [&] { return command->ended(); },
            std::max(context_.deadline, Clock::now() + context_.backend.start_timeout))) {
      throw Trouble{TroubleKind::hang, "a command in the sandbox did not end in time",
                    "Look for what hangs in the backend, or raise --timeout."};
    }
    context_.loop.drain();
    return output;
  }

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
  if (context.backend.is_bridged()) {
    return make_bridged_driver(context, *plan_.scenario, mirror_);
  }
  // An adapter manages its sandboxes itself.
  return context.backend.is_adapter
             ? std::move(driver)
             : std::make_unique<AttachedDriver>(context, mirror_, std::move(driver));
}

}  // namespace sandproof
