#include "harness/hosts/attached/bridged_sandboxes.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "common/base64.h"
#include "common/files.h"
#include "common/random.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/core/trial/observations.h"
#include "harness/hosts/attached/bridge.h"
#include "harness/hosts/attached/one_shot.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

/// A load may have damaged the sandbox; and for a vendor, a task's end is its sandbox's.
bool spends_sandboxes(const Scenario& check) {
  return check.limit || std::ranges::any_of(check.decoys, [](const DecoySpec& decoy) {
           return decoy.footing && decoy.footing->kind == Footing::Kind::survivors;
         });
}

/// One of the bridge's sandboxes, by its number. The bridge makes another when that is gone.
class BridgedSandbox {
 public:
  BridgedSandbox(const Backend& backend, size_t number) : backend_(backend), number_(number) {}

  /// Makes it if it is not there, and gives it the probe.
  void open() {
    // Trials are processes of their own, so the next one learns the paths from a file.
    const fs::path memo =
        backend_.attached->bridge_socket.parent_path() / fmt::format("sandbox-{}", number_);
    if (ask("open").value("is_new", false)) {
      fs::remove(memo);
    }
    is_open_ = true;
    if (const auto known = common::try_read_file(memo)) {
      directory_ = *known;
      return;
    }
    const std::string name = "sandproof-" + common::random_hex(4);
    write(name + ".upload", common::try_read_file(probe_program(), common::kGiB).value_or(""));
    // The upload may be another user's, and not executable.
    const std::string root = result_of_chore(
        shell(fmt::format("mkdir {0} && cat {0}.upload >{0}/probe && chmod 755 {0}/probe && "
                          "rm -f {0}.upload; {0}/probe where",
                          name)),
        "start");
    directory_ = fs::path(root) / name;
    common::write_file(memo, directory_.native());
  }

  void destroy() {
    is_open_ = false;
    ask("destroy");
  }

  /// Removes the directories. False if the sandbox is then not fit for another trial.
  bool tidy(const std::vector<std::string>& directories) {
    Observations seen;
    seen.record_trouble_of([&] {
      result_of_chore(
          shell(fmt::format("rm -rf {} && {}/probe where", common::join(directories, " "),
                            directory_.filename().native())),
          "tidy up");
    });
    return seen.trouble() == nullptr;
  }

  /// The probe is in it, and the tasks' directories lie beside it.
  [[nodiscard]] const fs::path& directory() const { return directory_; }
  /// Whether this trial has opened it, and not destroyed it since.
  [[nodiscard]] bool is_open() const { return is_open_; }

  /// Commands start in the vendor's workspace, and the files' paths are relative to that.
  std::string shell(const std::string& line) {
    return ask("run", {{"command", line}}).value("output", "");
  }
  void write(const std::string& path, std::string_view content) {
    ask("write", {{"path", path}, {"content", common::to_base64(content)}});
  }
  std::string read(const std::string& path) {
    return common::from_base64(ask("read", {{"path", path}}).value("content", "")).value_or("");
  }

 private:
  nlohmann::json ask(const char* op, nlohmann::json request = nlohmann::json::object()) {
    request["op"] = op;
    request["sandbox"] = number_;
    return ask_bridge(backend_, request);
  }

  const Backend& backend_;
  size_t number_;
  fs::path directory_;
  bool is_open_ = false;
};

class BridgedDriver : public Driver {
 public:
  BridgedDriver(LaunchContext context, const Scenario& scenario, const Mirror& mirror)
      : context_(std::move(context)), spends_(spends_sandboxes(scenario)), mirror_(mirror) {}
  BridgedDriver(const BridgedDriver&) = delete;
  BridgedDriver& operator=(const BridgedDriver&) = delete;

  // Only now: what a task leaves must still be there when a vendor hands its sandbox to the next.
  ~BridgedDriver() override {
    for (auto& [number, sandbox] : sandboxes_) {
      if (sandbox.is_open() && (spends_ || !sandbox.tidy(directories_))) {
        Observations().record_trouble_of([&each = sandbox] { each.destroy(); });
      }
    }
  }

  Offer describe() override { return context_.backend.offer; }

  void prepare(Task& task) override {
    BridgedSandbox& sandbox = assign(task);
    sandbox.open();
    const fs::path directory = sandbox.directory().parent_path() / name_of(task);
    task.inputs_inside = directory / "inputs";
    task.workspace_inside = directory / "workspace";
    task.placeholders["inputs"] = {task.inputs_inside};
    task.placeholders["workspace"] = {task.workspace_inside};
  }

  std::unique_ptr<Execution> execute(const Task& task, const std::vector<std::string>& /*argv*/,
                                     BytesHandler on_output) override {
    BridgedSandbox& sandbox = sandboxes_.at(numbers_.at(task.id));
    const auto preparation = std::make_shared<std::string>();
    const auto upload = [this, &task, &sandbox, preparation](const std::string& parcel) {
      const std::string own = sandbox.directory().filename();
      sandbox.write(own + ".upload", parcel);
      directories_.push_back(name_of(task));
      has_files_.insert(task.id);
      // Done with the next command, which saves a call.
      *preparation = fmt::format(
          "rm -rf {0} && mkdir -p {0}/inputs && cat {1}/probe >{0}/inputs/sandproof-probe && "
          "cat {1}.upload >{0}/inputs/{2}; rm -f {1}.upload; ",
          name_of(task), own, kParcelFile);
    };
    const auto run = [&sandbox, preparation](const std::vector<std::string>& argv) {
      std::string line = std::exchange(*preparation, {}) + "exec";
      for (const std::string& word : argv) {
        line += " " + common::shell_quote(word);
      }
      return sandbox.shell(line);
    };
    const auto end = [this, &task, &sandbox](bool early) {
      if (early || spends_) {
        bring_back(task);
        sandbox.destroy();
      }
    };
    return make_one_shot_execution(task, {upload, run, end}, std::move(on_output));
  }

  void destroy(const Task& task) override {
    if (busy_.erase(task.id) > 0) {
      bring_back(task);
    }
  }

 private:
  static std::string name_of(const Task& task) { return "sandproof-" + task.id; }

  /// A task that comes after another gets a sandbox that was made after the other's was destroyed.
  BridgedSandbox& assign(const Task& task) {
    const auto is_taken = [&](size_t number) {
      return std::ranges::any_of(busy_, [&](auto& other) { return numbers_.at(other) == number; });
    };
    if (!numbers_.contains(task.id) || is_taken(numbers_.at(task.id))) {
      size_t number = 0;
      while (is_taken(number)) {
        ++number;
      }
      numbers_[task.id] = number;
      if (const auto [entry, is_unused] = sandboxes_.try_emplace(number, context_.backend, number);
          !is_unused) {
        entry->second.destroy();
      }
    }
    busy_.insert(task.id);
    return sandboxes_.at(numbers_.at(task.id));
  }

  void bring_back(const Task& task) {
    if (has_files_.erase(task.id) == 0 || !mirror_.watches_below(task.workspace)) {
      return;
    }
    BridgedSandbox& sandbox = sandboxes_.at(numbers_.at(task.id));
    result_of_chore(
        sandbox.shell(fmt::format("cd {} && inputs/sandproof-probe pack results", name_of(task))),
        "pack the workspace");
    const auto parcel = probe::parse_parcel(sandbox.read(name_of(task) + "/results"));
    if (!parcel || parcel->empty()) {
      throw common::Error("the workspace came back damaged",
                          "Have the sandbox's client return files whole.");
    }
    std::map<fs::path, PackedEntry> entries;
    for (const probe::ParcelEntry& entry : *parcel) {
      entries[entry.path] = {!entry.is_directory, static_cast<fs::perms>(entry.mode),
                             entry.content};
    }
    mirror_.bring_back(entries, task.workspace.parent_path(), task.workspace);
  }

  LaunchContext context_;
  bool spends_;
  const Mirror& mirror_;
  std::map<size_t, BridgedSandbox> sandboxes_;
  // By task id.
  std::map<std::string, size_t> numbers_;
  std::set<std::string> busy_;
  std::set<std::string> has_files_;
  std::vector<std::string> directories_;
};

}  // namespace

// Follows BridgedDriver::assign(). Each sandbox that is destroyed may have to be made again.
void SandboxCount::add(const Scenario& check, size_t rounds) {
  std::set<std::string> started;
  std::set<std::string> running;
  size_t vacated = 0;
  size_t destroyed = 0;
  for (const StepSpec& step : check.steps) {
    if (!step.direction && running.insert(step.task).second) {
      at_once_ = std::max(at_once_, running.size());
      if (started.insert(step.task).second && vacated > 0) {
        --vacated;
        ++destroyed;
      }
    } else if (step.direction && step.direction != Direction::look &&
               running.erase(step.task) > 0) {
      const bool is_stopped =
          step.direction == Direction::terminate || step.direction == Direction::time_out;
      ++(is_stopped ? destroyed : vacated);
    }
  }
  replaced_ += rounds * (spends_sandboxes(check) ? check.tasks.size() : destroyed);
}

std::unique_ptr<Driver> make_bridged_driver(const LaunchContext& context, const Scenario& scenario,
                                            const Mirror& mirror) {
  return std::make_unique<BridgedDriver>(context, scenario, mirror);
}

}  // namespace sandproof
