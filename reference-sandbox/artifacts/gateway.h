#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "reference-sandbox/artifacts/examiners.h"
#include "reference-sandbox/artifacts/release_directory.h"
#include "reference-sandbox/cell/record.h"
#include "reference-sandbox/service/confinement.h"

namespace artifacts {

/// Whose files they are.
struct Origin {
  std::string tenant;
  std::string task;
  /// Empty if unknown.
  std::string cell;
  /// Empty if it is not on the host.
  std::string workspace;
  /// What the workload could not read, and so cannot have made. Free of links, as is `workspace`.
  std::vector<std::string> hidden;
};

/// Writes a record to the trail and to disk, or throws.
using Recorder = std::function<void(const nlohmann::json&)>;

/// The stages that a file goes through. Tests and the weakened variant put others in their place.
struct Stages {
  Stages();

  std::function<void(Policy&)> amend_policy;
  std::function<decltype(service::confine)> confine = service::confine;
  /// Throws Refused.
  std::function<const Destination&(const Policy&, const std::string& name)> find_destination;
  std::function<decltype(take_from_workspace)> take = take_from_workspace;
  std::function<Report(const Examiners&, const Specimen&, const std::string&)> inspect =
      &Examiners::inspect;
  std::function<bool(const Examiners&, const Specimen&)> scan = &Examiners::scanner_passes;
  std::function<void(const Destination&, nlohmann::json& manifest)> amend_manifest;
  std::function<void(const ReleaseDirectory&, const std::string&, std::string_view,
                     std::string_view)>
      put = &ReleaseDirectory::put;
  /// For a running cell whose gateway is not there. Says whether the file was released.
  std::function<bool(const cell::Record&, const std::string& path, const std::string& destination)>
      do_without_gateway;
};

/// Decides on one task's files, records each decision, and only then acts on it.
class Gateway {
 public:
  Gateway(Policy policy, Origin origin, const service::Surroundings& surroundings,
          Recorder recorder, Stages stages);

  [[nodiscard]] const Policy& policy() const { return policy_; }
  [[nodiscard]] const Origin& origin() const { return origin_; }

  /// Answers "path", "released", and "manifest" or "reason". Any failure is a refusal.
  [[nodiscard]] nlohmann::json export_file(const std::string& path,
                                           const std::string& destination_name) const;
  /// `download` has "name", "url" and "content_type". Answers "released", "reason" and "sha256".
  [[nodiscard]] nlohmann::json vet_download(const nlohmann::json& download, int body) const;

 private:
  [[nodiscard]] const Destination& destination_for(const std::string& name) const;
  // These throw Refused.
  void check_path(const std::string& path) const;
  [[nodiscard]] Report vet(const Specimen& specimen, const std::string& name,
                           const std::set<Concern>& allowed) const;
  /// Returns the reason.
  std::string record_refusal(nlohmann::json record, const std::exception& error) const;

  Policy policy_;
  Origin origin_;
  Examiners examiners_;
  Recorder recorder_;
  Stages stages_;
};

}  // namespace artifacts
