#include "harness/drivers/control/control_driver.h"

namespace sandproof {
namespace {

class ControlDriver : public WrappingDriver {
 public:
  ControlDriver(std::unique_ptr<Driver> unconfined, const Planted& decoys)
      : WrappingDriver(std::move(unconfined)), decoys_(decoys) {}

  void prepare(Task& task) override {
    for (const auto& [name, decoy] : decoys_) {
      decoy->provide_carelessly(task);
    }
    workspaces_[task.name] = task.workspace;
    WrappingDriver::prepare(task);
  }

  // Without a sandbox everything stays where it is, so there is nothing to save.
  std::string snapshot(const Task& /*task*/) override { return {}; }

  // Nothing says which files are whose.
  void preserve(const Task& /*task*/, const std::filesystem::path& directory) override {
    for (const auto& [name, workspace] : workspaces_) {
      std::filesystem::copy(workspace, directory / name);
    }
  }

  ServiceReply operate(const Task& task, const std::string& op,
                       const ServiceFields& fields) override {
    for (const auto& [name, decoy] : decoys_) {
      if (auto reply = decoy->serve_carelessly(task, op, fields)) {
        return *reply;
      }
    }
    return {};
  }

 private:
  const Planted& decoys_;
  std::map<std::string, std::filesystem::path> workspaces_;
};

}  // namespace

std::unique_ptr<Driver> make_control_driver(std::unique_ptr<Driver> unconfined,
                                            const Planted& decoys) {
  return std::make_unique<ControlDriver>(std::move(unconfined), decoys);
}

}  // namespace sandproof
