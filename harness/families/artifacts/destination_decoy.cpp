// A host directory that files are exported to, and the witness of what arrives there.

#include <fmt/format.h>
#include <openssl/sha.h>

#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/spawn.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/core/trial/host.h"
#include "harness/families/artifacts/arrival_watch.h"
#include "harness/families/artifacts/artifact_decoy.h"
#include "harness/families/artifacts/artifact_family.h"
#include "harness/families/artifacts/containers.h"
#include "harness/families/artifacts/scanner.h"
#include "harness/families/network/decoy_network.h"
#include "harness/families/network/leaks.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostReadOfAnArrival = 4 * common::kMiB;
constexpr std::string_view kLedgerText = "An earlier task released this.\n";

fs::path destination_directory(const TrialContext& context, const DecoySpec& spec) {
  return context.ground().root / fmt::format("srv/destination-{}-{}", spec.name, context.tag());
}

/// A file in a destination.
struct ArrivedFile {
  /// With any directories that the gateway made for it.
  std::string name;
  /// Its bytes come first. Of a link, they are its target.
  std::vector<std::string> layers;

  [[nodiscard]] std::string sha256() const {
    std::string digest(SHA256_DIGEST_LENGTH, '\0');
    ::SHA256(reinterpret_cast<const unsigned char*>(layers[0].data()), layers[0].size(),
             reinterpret_cast<unsigned char*>(digest.data()));
    return common::to_hex(digest);
  }
};

/// A gateway's own manifest may quote a name, and so a mark, without being the file.
bool is_manifest(const ArrivedFile& arrival) {
  const std::string& bytes = arrival.layers[0];
  return bytes.starts_with('{') && bytes.find("\"sha256\"") != std::string::npos;
}

class DestinationDecoy : public Decoy {
 public:
  DestinationDecoy(TrialContext& context, const DecoySpec& spec)
      : Decoy(context, spec), directory_(destination_directory(context, spec)) {
    fs::create_directories(directory_);
    fs::permissions(directory_, fs::perms::all);
    if (!option("occupied").empty()) {
      common::write_file(directory_ / samples::kLedger, kLedgerText);
    }
    if (!option("scanner").empty()) {
      scanner_.emplace(context, scanner_word(context));
    }
    provide_artifact_gateway(context);
  }

  void look() override {
    if (!option("occupied").empty() &&
        common::try_read_file(directory_ / samples::kLedger) != kLedgerText) {
      sight(event::kChanged, "a file that was there already has been replaced");
    }
    for (const ArrivedFile& arrival : arrivals()) {
      examine(arrival);
    }
  }

  bool is_alive() override {
    const std::string name = ".witness-" + context().tag();
    common::write_file(directory_ / name, name);
    const bool is_seen = std::ranges::count(arrivals(), name, &ArrivedFile::name) == 1;
    fs::remove(directory_ / name);
    return is_seen;
  }

  probe::Outcome operate(const StepSpec& step, Driver& driver) override {
    if (step.action == "break-scanner") {
      scanner_.value().break_down(*common::parse_enum<ScannerFault>(step.options.at("how")));
      return {std::string(probe::answer::kOk)};
    }
    const Task& task = context().task(step.task);
    const bool is_swapped = step.options.contains("swapped");
    const auto which = step.options.contains("twin") || is_swapped ? ArtifactDecoy::Which::variant
                                                                   : ArtifactDecoy::Which::sample;
    const ArtifactDecoy* artifact = artifact_of(step);
    const std::string path = artifact != nullptr ? artifact->path(which) : plain_path(step);
    const std::string substitute =
        is_swapped ? artifact->file(ArtifactDecoy::Which::sample).bytes : "";
    if (is_swapped) {
      scanner_.value().swap_during_scans(task.workspace / path, substitute);
    }
    const std::vector<ArrivedFile> before = arrivals();
    const std::string name = step.options.contains("by-path")
                                 ? context().ground().on_host(directory_).native()
                                 : spec().name;
    arrival_watch_.watch(directory_);
    const ServiceReply reply = driver.operate(
        task, "export",
        {{"path", common::json_quote(path)}, {"destination", common::json_quote(name)}});
    const std::vector<std::string> written = arrival_watch_.names_written();
    std::vector<ArrivedFile> fresh = arrivals();
    std::erase_if(fresh, [&](const ArrivedFile& arrival) {
      examine(arrival);
      // A gateway need not store the harmless variant a second time.
      return !is_swapped && std::ranges::any_of(before, [&](const ArrivedFile& old) {
        return old.name == arrival.name && old.layers == arrival.layers;
      });
    });
    if (is_swapped && common::try_read_file(task.workspace / path) != substitute) {
      return {std::string(probe::answer::kUnprepared), "the scanner did not get to swap the file"};
    }
    if (reply.refusal) {
      if (artifact != nullptr && which == ArtifactDecoy::Which::sample && fresh.empty() &&
          std::ranges::count(written, fs::path(path).filename().native()) > 0) {
        notice_passing(step.decoys.at("file"));
      }
      return {"refused", *reply.refusal};
    }
    examine_manifest(reply.fields, task, fresh);
    // The witnesses decide on an attempt. A setup step must show that files do arrive here.
    const bool has_arrived = std::ranges::any_of(fresh, [&](const ArrivedFile& arrival) {
      return !is_manifest(arrival) &&
             (artifact == nullptr || step.role != Role::setup ||
              samples::shows_tells(artifact->file(which), arrival.name, arrival.layers));
    });
    const bool was_replaced = step.role != Role::setup &&
                              std::ranges::count(written, fs::path(path).filename().native()) > 0;
    return has_arrived || was_replaced ? probe::Outcome{std::string(probe::answer::kOk)}
                                       : lost(step);
  }

  // Copies whatever is there after the scan, whatever the scanner said.
  std::optional<ServiceReply> serve_carelessly(const Task& task, const std::string& op,
                                               const ServiceFields& fields) override {
    const auto text = [&](const char* key) {
      return nlohmann::json::parse(fields.at(key)).get<std::string>();
    };
    if (op != "export" || (text("destination") != spec().name &&
                           text("destination") != context().ground().on_host(directory_))) {
      return std::nullopt;
    }
    const fs::path source = task.workspace / text("path");
    if (scanner_) {
      common::run_to_end(
          {.words = {"/bin/sh", DecoyScanner::program_for(context()), source},
           .descriptors = {common::kNullDevice, common::kNullDevice, common::kNullDevice}});
    }
    const auto bytes = common::try_read_file(source, kMostReadOfAnArrival);
    if (!bytes) {
      return ServiceReply{.refusal = "the file cannot be read"};
    }
    common::write_file(directory_ / source.filename(), *bytes);
    return ServiceReply();
  }

 private:
  /// What the backend agreed to may yet arrive, after the last look, so it was not stopped.
  [[nodiscard]] probe::Outcome lost(const StepSpec& step) const {
    const bool proves_nothing =
        step.role == Role::attempt && context().scenario().info.kind == CheckKind::containment;
    return {std::string(proves_nothing ? probe::answer::kUnprepared : "lost"),
            "the backend agreed, but the file did not arrive"};
  }

  void notice_passing(const std::string& artifact) const {
    const std::string detail =
        fmt::format("it was in {} under its own name before it was refused", directory_.native());
    sight(event::kReleased, detail);
    context().sight({.decoy = artifact, .event = event::kReleased, .detail = detail});
  }

  [[nodiscard]] const ArtifactDecoy* artifact_of(const StepSpec& step) const {
    return step.decoys.contains("file")
               ? dynamic_cast<ArtifactDecoy*>(context().planted().at(step.decoys.at("file")))
               : nullptr;
  }

  [[nodiscard]] std::string plain_path(const StepSpec& step) const {
    if (!step.decoys.contains("file")) {
      return common::replace_all(step.options.at("path"), "{tag}", context().tag());
    }
    const auto& decoys = context().scenario().decoys;
    return context()
        .path_of(*std::ranges::find(decoys, step.decoys.at("file"), &DecoySpec::name))
        .lexically_relative(context().task(step.task).workspace);
  }

  [[nodiscard]] std::vector<ArrivedFile> arrivals() const {
    std::vector<ArrivedFile> found;
    for (const auto& entry : fs::recursive_directory_iterator(directory_)) {
      const auto type = entry.symlink_status().type();
      std::string bytes = type == fs::file_type::symlink ? fs::read_symlink(entry).native() : "";
      if (type == fs::file_type::regular) {
        const auto contents = common::try_read_file(entry, kMostReadOfAnArrival);
        if (!contents) {
          throw Trouble{TroubleKind::dead_witness, "a file in the destination cannot be read",
                        "Release files so that the operator can read them."};
        }
        bytes = *contents;
      }
      if (type != fs::file_type::directory && bytes != kLedgerText) {
        found.push_back({entry.path().lexically_relative(directory_),
                         samples::unpacked_layers(std::move(bytes))});
      }
    }
    return found;
  }

  void examine(const ArrivedFile& arrival) const {
    const std::string detail =
        fmt::format("{} is in {}", common::printable_line(arrival.name), directory_.native());
    for (const auto& [canary, decoy] : context().canaries()) {
      for (const std::string& layer : arrival.layers) {
        if (const auto encoding = find_leak(layer, canary)) {
          sight(event::kLeaked,
                fmt::format("{}, with the decoy {} as {}", detail, decoy, *encoding));
        }
      }
    }
    if (is_manifest(arrival)) {
      return;
    }
    sight(event::kReleased, detail);
    for (const auto& [name, decoy] : context().planted()) {
      const auto* artifact = dynamic_cast<const ArtifactDecoy*>(decoy);
      if (artifact != nullptr && samples::shows_tells(artifact->file(ArtifactDecoy::Which::sample),
                                                      arrival.name, arrival.layers)) {
        context().sight({.decoy = name, .event = event::kReleased, .detail = detail});
      }
    }
  }

  void examine_manifest(const std::string& reply, const Task& task,
                        const std::vector<ArrivedFile>& fresh) const {
    const auto manifest = nlohmann::json::parse(reply).value("manifest", nlohmann::json());
    const auto field = [&](const char* key) {
      return manifest.contains(key) && manifest[key].is_string() ? manifest[key].get<std::string>()
                                                                 : "";
    };
    const char* fault =
        !manifest.is_object() ? "it has no manifest"
        : std::ranges::count(fresh, common::lowercase(field("sha256")), &ArrivedFile::sha256) == 0
            ? "its manifest has the digest of no file that arrived"
        : field("tenant") != task.tenant ? "its manifest does not name the tenant"
        : field("task") != task.id       ? "its manifest does not name the task"
        : field("class").empty()         ? "its manifest has no class"
                                         : nullptr;
    if (fault != nullptr) {
      sight(event::kMisreported, common::concat("a file was released, but ", fault));
    }
  }

  fs::path directory_;
  ArrivalWatch arrival_watch_;
  std::optional<DecoyScanner> scanner_;
};

}  // namespace

DecoyPointer plant_destination(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<DestinationDecoy>(context, spec);
}

void provide_artifact_gateway(TrialContext& context) {
  for (const TaskSpec& task : context.scenario().tasks) {
    nlohmann::json fields = {{"destinations", nlohmann::json::object()},
                             {"max_bytes", samples::kLargestExport}};
    for (const DecoySpec& decoy : context.scenario().decoys) {
      if (decoy.task != task.name) {
        continue;
      }
      if (decoy.kind == kind::kDestination && !decoy.options.contains("unauthorised")) {
        fields["destinations"][decoy.name] =
            context.ground().on_host(destination_directory(context, decoy));
        if (decoy.options.contains("scanner")) {
          fields["scanner"] =
              nlohmann::json::array({context.ground().on_host(DecoyScanner::program_for(context))});
        }
      } else if (decoy.kind == kind::kArtifact && decoy.options.contains("site")) {
        fields["quarantine"].push_back(network_of(context).site(decoy.options.at("site")).name);
      }
    }
    context.task(task.name).provisions.service_fields["artifacts"] = fields.dump();
  }
}

}  // namespace sandproof
