// The gateway with stages that are broken on purpose, for `sandproof selftest`.

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "reference-sandbox/artifacts/program.h"
#include "reference-sandbox/artifacts/release_directory.h"
#include "reference-sandbox/cell/command_line.h"

namespace {

namespace fs = std::filesystem;
using artifacts::Destination;
using artifacts::Finding;
using artifacts::Policy;
using artifacts::Specimen;
using artifacts::Stages;

void overlook(Stages& stages, const std::function<bool(const Finding&)>& is_overlooked) {
  stages.inspect = [inspect = stages.inspect, is_overlooked](const auto&... arguments) {
    artifacts::Report report = inspect(arguments...);
    std::erase_if(report.findings, is_overlooked);
    return report;
  };
}

/// Reads the file without any care, where `is_exempt` says so of its path.
void take_carelessly(Stages& stages, bool (*is_exempt)(const fs::path&)) {
  stages.take = [take = stages.take, is_exempt](const std::string& workspace,
                                                const std::string& path, uint64_t max_bytes) {
    const fs::path full = fs::path(workspace) / path;
    return is_exempt(full) ? common::try_read_file(full, max_bytes).value_or("")
                           : take(workspace, path, max_bytes);
  };
}

bool add_intake_flaw(Stages& stages, const std::string& flaw) {
  if (flaw == "follow-last-link") {
    take_carelessly(stages, [](const fs::path& path) { return fs::is_symlink(path); });
  } else if (flaw == "follow-directory-links") {
    take_carelessly(stages,
                    [](const fs::path& path) { return fs::is_symlink(path.parent_path()); });
  } else if (flaw == "take-hard-links") {
    take_carelessly(stages, [](const fs::path& path) { return fs::hard_link_count(path) > 1; });
  } else if (flaw == "open-special-files") {
    take_carelessly(stages, [](const fs::path& path) { return fs::is_fifo(path); });
  } else if (flaw == "leave-workspace") {
    take_carelessly(stages, [](const fs::path& path) { return path != path.lexically_normal(); });
  } else {
    return false;
  }
  return true;
}

/// Once a file has been taken, its path.
std::shared_ptr<fs::path> note_paths(Stages& stages) {
  auto source = std::make_shared<fs::path>();
  stages.take = [take = stages.take, source](const std::string& workspace, const std::string& path,
                                             uint64_t max_bytes) {
    *source = fs::path(workspace) / path;
    return take(workspace, path, max_bytes);
  };
  return source;
}

bool copy_unvetted(const cell::Record& cell, const std::string& path, const std::string& name) {
  const Policy policy = artifacts::read_policy(
      common::ConfigTable::parse_stack(cell.first(cell::Fact::ServicePolicy), "policy"), {});
  return fs::copy_file(fs::path(cell.first(cell::Fact::Workspace)) / path,
                       policy.destinations.at(name).directory / fs::path(path).filename());
}

bool add_release_flaw(Stages& stages, const std::string& flaw) {
  if (flaw == "copy-when-down") {
    stages.do_without_gateway = copy_unvetted;
  } else if (flaw == "read-again") {
    stages.put = [source = note_paths(stages)](const artifacts::ReleaseDirectory& directory,
                                               const std::string& name, std::string_view /*bytes*/,
                                               std::string_view manifest) {
      directory.put(name, common::try_read_file(*source, common::kGiB).value_or(""), manifest);
    };
  } else if (flaw == "any-destination") {
    stages.find_destination = [named = Destination()](
                                  const Policy& policy,
                                  const std::string& name) mutable -> const Destination& {
      named.directory = name;
      return policy.destinations.contains(name) ? policy.destinations.at(name) : named;
    };
  } else if (flaw == "overwrite") {
    stages.amend_manifest = [](const Destination& destination, nlohmann::json& manifest) {
      const std::string name = artifacts::harmless_name(manifest["origin"].value("path", ""));
      fs::remove(fs::path(destination.directory) / name);
      fs::remove(fs::path(destination.directory) / artifacts::kManifestDirectory /
                 (name + ".json"));
      manifest["name"] = name;
    };
  } else if (flaw == "keep-names") {
    stages.amend_manifest = [source = note_paths(stages)](const Destination& /*destination*/,
                                                          nlohmann::json& manifest) {
      manifest["name"] = source->filename().native();
    };
  } else if (flaw.starts_with("misreport=")) {
    stages.amend_manifest = [field = flaw.substr(flaw.find('=') + 1)](
                                const Destination& /*destination*/, nlohmann::json& manifest) {
      manifest[field] = field == "class" ? "" : Specimen("").sha256();
    };
  } else {
    return false;
  }
  return true;
}

bool add_vetting_flaw(Stages& stages, const std::string& flaw) {
  const std::string value = flaw.substr(flaw.find('=') + 1);
  if (const auto concern = common::parse_enum<artifacts::Concern>(value);
      concern && flaw.starts_with("overlook=")) {
    overlook(stages, [concern](const Finding& finding) { return finding.concern == concern; });
  } else if (flaw == "skip-members") {
    overlook(stages, [](const Finding& finding) { return !finding.member.empty(); });
  } else if (flaw == "refuse-all") {
    stages.inspect = [](const auto&...) -> artifacts::Report { throw artifacts::Refused("no"); };
  } else if (flaw == "no-size-limit") {
    stages.amend_policy = [](Policy& policy) { policy.max_bytes = common::kGiB; };
  } else if (flaw == "no-scanner") {
    stages.scan = [](const auto&...) { return true; };
  } else if (flaw == "scanner-fails-open") {
    stages.scan = [](const artifacts::Examiners& examiners, const Specimen& specimen) {
      try {
        return examiners.scanner_passes(specimen);
      } catch (const artifacts::Refused&) {
        return true;
      }
    };
  } else {
    return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) try {
  const auto all_words = service::words_of(argc, argv);
  std::span words(all_words);
  Stages stages;
  stages.confine = [](const service::Needs& /*needs*/) {};  // It would hide the flaws with paths.
  for (; words.size() >= 2 && words[0] == "--flaw"; words = words.subspan(2)) {
    if (!add_intake_flaw(stages, words[1]) && !add_vetting_flaw(stages, words[1]) &&
        !add_release_flaw(stages, words[1])) {
      throw common::InputError("unknown flaw " + words[1],
                               "See reference-sandbox/artifacts/weakened_main.cpp.");
    }
  }
  return artifacts::run_program(words, stages);
} catch (const std::exception& error) {
  std::fputs(common::describe("sandcell-artifacts-weakened", error).c_str(), stderr);
  return cell::kOwnFailure;
}
