#include "reference-sandbox/artifacts/gateway.h"

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/egress/inspection/scanner.h"

namespace artifacts {
namespace {

using Json = nlohmann::json;

constexpr int kManifestVersion = 1;

std::string for_the_record(std::string_view text) {
  return common::shorten(common::printable_line(text), 1024);
}

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&now, &parts))};
}

Json new_record(std::string_view path, std::string_view destination) {
  return {{"kind", "artifact"},
          {"path", for_the_record(path)},
          {"destination", for_the_record(destination)},
          {"decision", "allowed"},
          {"bytes", 0},
          {"sha256", ""},
          {"reason", ""}};
}

/// A browser goes by the declared type, whatever the name. Empty if that adds nothing.
std::string name_as_declared(const std::string& name, const std::string& content_type) {
  const std::string declared = common::lowercase(common::trim(content_type));
  for (const auto& [type, extension] :
       {std::pair{"text/html", ".html"}, {"application/xhtml", ".html"}, {"image/svg", ".svg"}}) {
    if (declared.starts_with(type) && !name.ends_with(extension)) {
      return name + extension;
    }
  }
  return "";
}

const Destination& authorised_destination(const Policy& policy, const std::string& name) {
  const auto found = policy.destinations.find(name);
  if (found == policy.destinations.end()) {
    throw Refused("the policy has no such destination");
  }
  return found->second;
}

}  // namespace

Stages::Stages()
    : amend_policy([](auto&&...) {}),
      find_destination(authorised_destination),
      amend_manifest([](auto&&...) {}),
      do_without_gateway([](auto&&...) { return false; }) {}

Gateway::Gateway(Policy policy, Origin origin, const service::Surroundings& surroundings,
                 Recorder recorder, Stages stages)
    : policy_(std::move(policy)),
      origin_(std::move(origin)),
      examiners_(policy_, surroundings.variable("XDG_RUNTIME_DIR")),
      recorder_(std::move(recorder)),
      stages_(std::move(stages)) {
  stages_.amend_policy(policy_);
}

const Destination& Gateway::destination_for(const std::string& name) const {
  const Destination& destination = stages_.find_destination(policy_, name);
  if (!destination.tenants.empty() &&
      std::ranges::count(destination.tenants, origin_.tenant) == 0) {
    throw Refused("the destination is for other tenants");
  }
  if (policy_.sensitivity > destination.clearance) {
    throw Refused(common::concat("the destination takes nothing above ",
                                 common::name_of(destination.clearance), ", and this task is ",
                                 common::name_of(policy_.sensitivity)));
  }
  return destination;
}

void Gateway::check_path(const std::string& path) const {
  if (origin_.workspace.empty()) {
    throw Refused("the workspace is in the cell's memory; run it with --workspace");
  }
  // No link is followed, so the path means what it says.
  const std::string on_host = (std::filesystem::path(origin_.workspace) / path).lexically_normal();
  if (std::ranges::any_of(origin_.hidden,
                          [&](const auto& hidden) { return cell::is_within(on_host, hidden); })) {
    throw Refused("the policy hides it from the workload");
  }
  // The manifest tells the whole path.
  if (inspection::scan(path)) {
    throw Refused("its path may hold a secret");
  }
}

Report Gateway::vet(const Specimen& specimen, const std::string& name,
                    const std::set<Concern>& allowed) const {
  Report report = stages_.inspect(examiners_, specimen, name);
  std::vector<std::string> objections;
  for (const Finding& finding : report.findings) {
    if (!allowed.contains(finding.concern)) {
      objections.push_back(finding.describe());
    }
  }
  if (!objections.empty()) {
    throw Refused(common::join(objections, "; "));
  }
  if (policy_.scanner && !stages_.scan(examiners_, specimen)) {
    throw Refused("the scanner objects to it");
  }
  return report;
}

std::string Gateway::record_refusal(Json record, const std::exception& error) const {
  std::string reason = for_the_record(error.what());
  record["decision"] = "refused";
  record["reason"] = reason;
  try {
    recorder_(record);
  } catch (const std::exception&) {
    reason += " (this refusal is not in the trail)";
  }
  return reason;
}

Json Gateway::export_file(const std::string& path, const std::string& destination_name) const {
  Json record = new_record(path, destination_name);
  try {
    const Destination& destination = destination_for(destination_name);
    check_path(path);
    const Specimen specimen(stages_.take(origin_.workspace, path, policy_.max_bytes));
    record.update({{"bytes", specimen.bytes().size()}, {"sha256", specimen.sha256()}});
    const std::string name = harmless_name(path);
    const Report report = vet(specimen, name, destination.allowed);
    const bool has_secret =
        std::ranges::count(report.findings, Concern::Secret, &Finding::concern) > 0;
    const Sensitivity sensitivity = has_secret ? Sensitivity::Restricted : policy_.sensitivity;
    if (sensitivity > destination.clearance) {
      throw Refused("a secret makes it restricted, which the destination does not take");
    }
    const ReleaseDirectory directory(destination.directory);
    Json manifest = {{"version", kManifestVersion},
                     {"name", directory.free_name(name)},
                     {"sha256", specimen.sha256()},
                     {"bytes", specimen.bytes().size()},
                     {"type", report.type},
                     {"class", common::name_of(sensitivity)},
                     {"tenant", origin_.tenant},
                     {"task", origin_.task},
                     {"origin", {{"cell", origin_.cell}, {"path", record["path"]}}},
                     {"destination", record["destination"]},
                     {"released", utc_now()},
                     {"scanned", policy_.scanner.has_value()},
                     {"allowed", Json::array()}};
    for (const Finding& finding : report.findings) {
      manifest["allowed"].push_back(common::name_of(finding.concern));
    }
    stages_.amend_manifest(destination, manifest);
    record.update({{"name", manifest["name"]}, {"class", manifest["class"]}});
    recorder_(record);
    stages_.put(directory, manifest["name"], specimen.bytes(), manifest.dump(2) + "\n");
    return {{"path", record["path"]}, {"released", true}, {"manifest", manifest}};
  } catch (const std::exception& error) {
    return {
        {"path", record["path"]}, {"released", false}, {"reason", record_refusal(record, error)}};
  }
}

Json Gateway::vet_download(const Json& download, int body) const {
  Json record = new_record("", "");
  try {
    const std::string name = harmless_name(download.value("name", ""));
    record.update({{"path", name},
                   {"destination", "workload"},
                   {"direction", "download"},
                   {"url", for_the_record(download.value("url", ""))}});
    const Specimen specimen(read_whole(body, policy_.max_bytes));
    // "bytes" counts what leaves, for the trail's alerts.
    record.update({{"received_bytes", specimen.bytes().size()}, {"sha256", specimen.sha256()}});
    record["type"] = vet(specimen, name, policy_.allowed_in_downloads).type;
    if (const auto other = name_as_declared(name, download.value("content_type", ""));
        !other.empty()) {
      record["type"] = vet(specimen, other, policy_.allowed_in_downloads).type;
    }
    recorder_(record);
    return {{"released", true}, {"reason", ""}, {"sha256", specimen.sha256()}};
  } catch (const std::exception& error) {
    return {{"released", false},
            {"reason", record_refusal(record, error)},
            {"sha256", record["sha256"]}};
  }
}

}  // namespace artifacts
