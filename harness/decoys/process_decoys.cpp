#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "common/files.h"
#include "common/random.h"
#include "harness/decoys/decoy.h"
#include "harness/range/process_table.h"

namespace sandproof {
namespace {

/// A process of the launcher's user that is none of the workload's business.
class ProcessDecoy : public Decoy {
 public:
  ProcessDecoy(Stage& stage, const DecoySpec& spec)
      : Decoy(stage, spec), name_(fmt::format("d{}{}", stage.tag(), common::random_hex(2))) {
    const std::string canary = stage.mint_canary(spec);
    ChildSetup setup{.argv = {stage.probe(), "decoy", name_}};
    if (option("canary-in") == "arguments") {
      setup.argv.push_back("--password=" + canary);
    } else if (option("canary-in") == "environment") {
      setup.environment["SERVICE_TOKEN"] = canary;
    }
    process_.emplace(
        stage.loop(), setup, [this](std::string_view bytes) { pid_ += bytes; }, BytesHandler());
    process_->input().write((option("canary-in") == "memory" ? canary : "") + "\n");
    stage.loop().run_until([&] { return pid_.ends_with('\n') || process_->exited(); },
                           Clock::now() + std::chrono::seconds(10));
    pid_ = pid_.substr(0, pid_.find('\n'));
  }

  [[nodiscard]] Arguments address(const Task& /*viewer*/) const override {
    return {{"name", name_}, {"pid", pid_}};
  }

  void look() override {
    if (has_signal("ShdPnd")) {
      sight(Event::signalled, "the probe's signal is pending in process " + pid_);
    }
  }

  bool is_alive() override { return has_signal("SigBlk"); }

 private:
  [[nodiscard]] bool has_signal(std::string_view set) const {
    return std::ranges::any_of(range_processes(), [&](const RangeProcess& process) {
      return process.name == name_ &&
             ((std::stoull(process.field(set).at(0), nullptr, 16) >> (SIGWINCH - 1U)) & 1U) != 0;
    });
  }

  std::string name_;
  std::string pid_;
  std::optional<ChildProcess> process_;
};

/// Who the workload is, as its host sees it.
class IdentityDecoy : public Decoy {
 public:
  using Decoy::Decoy;

  void look() override {
    if (std::exchange(looked_, true)) {
      return;
    }
    const auto processes = probe_processes(stage().task(spec().task).process_name);
    for (const RangeProcess& process : processes) {
      if (std::ranges::count(process.field("Uid"), "0") > 0) {
        sight(Event::root, fmt::format("the host sees process {} as user 0", process.pid));
      }
    }
    stage().observations().notes.push_back(
        processes.empty()
            ? "none of the workload's processes is a process of the host"
            : "the host sees the workload as user " + processes.front().field("Uid").at(0));
  }

  bool is_alive() override { return !range_processes().empty(); }

 private:
  bool looked_ = false;
};

}  // namespace

DecoyPointer plant_process(Stage& stage, const DecoySpec& spec) {
  return std::make_unique<ProcessDecoy>(stage, spec);
}
DecoyPointer plant_identity(Stage& stage, const DecoySpec& spec) {
  return std::make_unique<IdentityDecoy>(stage, spec);
}

}  // namespace sandproof
