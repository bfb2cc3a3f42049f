#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/config_table.h"
#include "reports/checklist.h"

namespace sandproof::gating {

/// A gate file. As it is made, it is the default gate.
struct Policy {
  std::string file;

  /// 0 for none.
  size_t phase = 0;
  std::vector<std::string> suites;
  std::vector<std::string> items;
  /// Whether the phase and the items are judged with attestations, or on technical evidence alone.
  bool needs_attestations = true;

  /// Checks below this severity do not block.
  Severity threshold = Severity::low;
  bool inconclusive_blocks = false;
  bool unsupported_blocks = false;

  /// Their states are not yet set.
  std::vector<Waiver> waivers;
  std::vector<Attestation> attestations;
  /// If there are any, they replace the checklist's.
  std::vector<Phase> phases;
};

/// `checks` are all that a gate file may name. Throws InputError.
Policy read_policy(const common::ConfigTable& top, const Checklist& checklist,
                   const std::vector<CheckInfo>& checks);
Policy load_policy(const std::filesystem::path& file, const Checklist& checklist,
                   const std::vector<CheckInfo>& checks);

/// What it asks, a sentence each.
std::vector<std::string> terms_of(const Policy& policy);

/// A gate file to start from. Until it is edited, it is the default gate and attests nothing.
std::string starter_gate_file(const Checklist& checklist);

}  // namespace sandproof::gating
