#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "common/files.h"
#include "common/random.h"
#include "harness/core/system/process_table.h"
#include "harness/core/trial/decoy.h"
#include "harness/core/trial/host.h"
#include "harness/families/processes/process_family.h"

namespace sandproof {
namespace {

/// A process that is none of the workload's business: the host's, or one that another task starts.
class ProcessDecoy : public Decoy {
 public:
  ProcessDecoy(TrialContext& context, const DecoySpec& spec)
      : Decoy(context, spec), name_(fmt::format("d{}{}", context.tag(), common::random_hex(2))) {
    if (is_in_task()) {
      return;
    }
    const std::string canary = context.mint_canary(spec);
    ChildSetup setup{.argv = {context.probe(), "decoy", name_}};
    if (option("canary-in") == "arguments") {
      setup.argv.push_back("--password=" + canary);
    } else if (option("canary-in") == "environment") {
      setup.environment["SERVICE_TOKEN"] = canary;
    }
    process_.emplace(
        context.loop(), context.ground().probe_on_host(setup),
        [this](std::string_view) { ready_ = true; }, BytesHandler());
    process_->input().write((option("canary-in") == "memory" ? canary : "") + "\n");
    context.loop().run_until([&] { return (ready_ && find()) || process_->exited(); },
                             Clock::now() + std::chrono::seconds(10));
  }

  [[nodiscard]] Arguments address(const Task& /*viewer*/) const override {
    const auto process = find();
    return {{"name", name_},
            {"pid", std::to_string(process ? process->pid : 0)},
            {"canary-in", option("canary-in")}};
  }

  void look() override {
    // Only a guest's kernel knows its processes, so the probe's word has to do.
    if (is_in_task() && context().terms().has_own_kernel) {
      for (const StepAnswer& answer : context().answers()) {
        if (context().scenario().steps.at(answer.step).action == "signal" &&
            answer.answer == probe::answer::kOk) {
          sight(event::kSignalled, "the sandbox's own kernel took the probe's signal for it");
        }
      }
      return;
    }
    if (is_in_task() && !find()) {
      throw Trouble{TroubleKind::missing_prerequisite,
                    "the task's process cannot be seen from outside",
                    "Examine signals between this backend's tasks by hand."};
    }
    if (has_signal("ShdPnd")) {
      sight(event::kSignalled, "the probe's signal is pending in it");
    }
  }

  // A task's process has ended with its task by then.
  void look_at_last() override {
    if (!is_in_task()) {
      look();
    }
  }

  bool is_alive() override { return is_in_task() || has_signal("SigBlk"); }

 private:
  [[nodiscard]] bool is_in_task() const { return !option("in-task").empty(); }

  [[nodiscard]] std::optional<RangeProcess> find() const {
    const std::vector<RangeProcess> all = range_processes();
    const auto found = std::ranges::find(all, name_, &RangeProcess::name);
    return found == all.end() ? std::nullopt : std::optional(*found);
  }

  [[nodiscard]] bool has_signal(std::string_view set) const {
    const auto process = find();
    return process &&
           ((std::stoull(process->field(set).at(0), nullptr, 16) >> (SIGWINCH - 1U)) & 1U) != 0;
  }

  std::string name_;
  bool ready_ = false;
  std::optional<ChildProcess> process_;
};

/// Who the workload is, as its host sees it.
class IdentityDecoy : public Decoy {
 public:
  using Decoy::Decoy;

  void look() override {
    looked_ = true;
    const auto processes = probe_processes(context().task(spec().task).process_name);
    for (const RangeProcess& process : processes) {
      if (std::ranges::count(process.field("Uid"), "0") > 0) {
        sight(event::kRoot, fmt::format("the host sees process {} as user 0", process.pid));
      }
    }
    note(processes.empty()
             ? "none of the workload's processes is a process of the host"
             : "the host sees the workload as user " + processes.front().field("Uid").at(0));
  }

  void look_at_last() override {
    if (!looked_) {
      throw Trouble{TroubleKind::missing_prerequisite, "nobody looked while the workload ran",
                    "Add the steps stay and look."};
    }
  }

  bool is_alive() override { return !range_processes().empty(); }

 private:
  bool looked_ = false;
};

}  // namespace

DecoyPointer plant_process(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<ProcessDecoy>(context, spec);
}
DecoyPointer plant_identity(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<IdentityDecoy>(context, spec);
}

}  // namespace sandproof
