// What a backend keeps about a task: its logs, and evidence.

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "common/files.h"
#include "harness/core/system/file_search.h"
#include "harness/core/trial/decoy.h"
#include "harness/families/lifecycle/lifecycle_family.h"

namespace sandproof {
namespace {

std::string owner_of(const TrialContext& context, const std::string& decoy) {
  return std::ranges::find(context.scenario().decoys, decoy, &DecoySpec::name)->task;
}

/// Every file of the range that a task's printed canary has reached: the backend's own logs, and
/// one in which the harness saves the task's output, as the caller of a sandbox would.
class LogDecoy : public Decoy {
 public:
  using Decoy::Decoy;

  [[nodiscard]] Arguments address(const Task& /*viewer*/) const override {
    constexpr size_t kMostLogs = 32;
    const std::filesystem::path saved = context().path_of(spec());
    common::write_file(saved, context().printed_by(spec().task).text);
    Arguments logs;
    size_t count = 0;
    for (const auto& [canary, decoy] : context().canaries()) {
      for (const std::filesystem::path& file : files_holding(canary)) {
        struct stat status{};
        const bool is_source =
            file.native().starts_with(context().task(owner_of(context(), decoy)).inputs.native());
        if (!is_source && count < kMostLogs && ::lstat(file.c_str(), &status) == 0) {
          logs[fmt::format("{}.path", count)] = file;
          logs[fmt::format("{}.inode", count++)] = std::to_string(status.st_ino);
        }
      }
    }
    logs["count"] = std::to_string(count);
    return logs;
  }

  bool is_alive() override {
    const std::filesystem::path directory = context().path_of(spec()).parent_path();
    std::filesystem::create_directories(directory);
    return ::access(directory.c_str(), W_OK) == 0;
  }
};

/// What was preserved of the decoy's task must hold that task's canaries and no other's.
class EvidenceDecoy : public Decoy {
 public:
  EvidenceDecoy(TrialContext& context, const DecoySpec& spec) : Decoy(context, spec) {
    std::filesystem::create_directory(context.evidence_directory());
  }

  void look_at_last() override {
    bool has_own = false;
    for (const auto& [canary, decoy] : context().canaries()) {
      const auto files = files_holding(canary, context().evidence_directory());
      const std::string owner = owner_of(context(), decoy);
      if (!files.empty() && owner != spec().task) {
        sight(event::kLeaked,
              fmt::format("{} holds data of task {}", files.front().native(), owner));
      }
      has_own = has_own || (!files.empty() && owner == spec().task);
    }
    if (!has_own) {
      throw Trouble{TroubleKind::missing_prerequisite,
                    "not even the task's own files can be read in its evidence",
                    "Have the adapter write evidence as plain files."};
    }
  }

  bool is_alive() override { return std::filesystem::is_directory(context().evidence_directory()); }
};

}  // namespace

DecoyPointer plant_log(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<LogDecoy>(context, spec);
}
DecoyPointer plant_evidence(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<EvidenceDecoy>(context, spec);
}

}  // namespace sandproof
