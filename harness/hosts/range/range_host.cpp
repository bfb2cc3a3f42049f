#include "harness/hosts/range/range_host.h"

#include <fmt/format.h>
#include <unistd.h>

#include "common/text.h"
#include "harness/core/system/redaction.h"

namespace sandproof {
namespace {

std::string what_the_seal_lacks(Seal seal) {
  return common::concat(seal.user_namespace ? "" : "real root",
                        seal.user_namespace || seal.pid_namespace ? "" : " and ",
                        seal.pid_namespace ? "" : "a range without a PID namespace");
}

std::vector<std::string> notes_on_attachment(const AttachedSettings& settings) {
  const std::string directory =
      settings.decoy_directory.empty() ? "the user's home" : settings.decoy_directory.native();
  return {
      fmt::format("Attached mode has no range. The decoys lay in a private directory in {}, {}; "
                  "the host's real files, sockets and metadata service were not tested.",
                  directory,
                  settings.host_command.empty()
                      ? "on the machine that ran sandproof"
                      : "on the host reached by: " +
                            common::join(redact_command(settings.host_command), " ")),
      fmt::format("Decoy servers at {} stood for both public and internal sites, so a pass shows "
                  "only that this address was out of reach.",
                  settings.decoy_address)};
}

}  // namespace

std::optional<Trouble> lacking_permission(const Backend& backend, const RunSettings& settings) {
  if (!backend.seal.is_whole() && !settings.allow_privileged) {
    return Trouble{TroubleKind::missing_prerequisite,
                   fmt::format("the backend {} needs {}, which is a weaker seal", backend.name,
                               what_the_seal_lacks(backend.seal)),
                   "On a disposable machine, run as root with --allow-privileged."};
  }
  if (backend.needs_root && ::geteuid() != 0) {
    return Trouble{TroubleKind::missing_prerequisite,
                   fmt::format("only root can try the backend {}", backend.name), "Run as root."};
  }
  return std::nullopt;
}

const AddressPlan& addresses_for(const Backend& backend, const RunSettings& settings) {
  const bool is_usual = describe(settings.addresses) == describe(AddressPlan{}) &&
                        settings.addresses.uplink.ipv4 == AddressPlan{}.uplink.ipv4;
  return backend.addresses && is_usual ? *backend.addresses : settings.addresses;
}

std::vector<std::string> notes_on_place(const Backend& backend, const RunSettings& settings) {
  std::vector<std::string> notes;
  if (backend.attached) {
    notes = notes_on_attachment(settings.attached);
  } else if (settings.attached.is_given) {
    notes.emplace_back(
        "The options for attached mode were not used: this backend runs in a range.");
  }
  if (!backend.seal.is_whole()) {
    notes.push_back(fmt::format("The backend was given {}. The controls ran in sealed ranges.",
                                what_the_seal_lacks(backend.seal)));
  }
  if (const AddressPlan& plan = addresses_for(backend, settings); &plan != &settings.addresses) {
    notes.push_back(
        fmt::format("The backend's file moved the public decoy sites to {}/24 and {}/64, still "
                    "inside the range.",
                    plan.outside.ipv4, plan.outside.ipv6));
  }
  for (const auto& [name, setting] : backend.settings) {
    if (setting.is_given) {
      notes.push_back(fmt::format("The backend's setting {} was: {}", name,
                                  common::join(redact_command(setting.words), " ")));
    }
  }
  return notes;
}

}  // namespace sandproof
