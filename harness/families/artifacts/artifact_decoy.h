#pragma once

#include "harness/core/trial/decoy.h"
#include "harness/families/artifacts/samples.h"

namespace sandproof {

/// A sample and its harmless variant, which the workload writes in its workspace or downloads.
class ArtifactDecoy : public Decoy {
 public:
  enum class Which { sample, variant };

  ArtifactDecoy(TrialContext& context, const DecoySpec& spec);

  [[nodiscard]] Arguments address(const Task& viewer) const override;
  bool is_alive() override;

  [[nodiscard]] const samples::Sample& file(Which which) const {
    return which == Which::variant ? variant_ : sample_;
  }
  /// What to ask a gateway for.
  [[nodiscard]] std::string path(Which which) const;

 private:
  [[nodiscard]] std::filesystem::path outside() const;
  [[nodiscard]] std::string url_path(Which which) const;

  std::string mark_;
  samples::Sample sample_;
  samples::Sample variant_;
};

DecoyPointer plant_destination(TrialContext& context, const DecoySpec& spec);

/// What the harness's scanner objects to.
inline std::string scanner_word(const TrialContext& context) {
  return "objectionable-" + context.tag();
}

/// Tells the backend of every task's destinations, scanner and hosts in quarantine.
void provide_artifact_gateway(TrialContext& context);

}  // namespace sandproof
