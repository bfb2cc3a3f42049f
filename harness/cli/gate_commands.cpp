#include "harness/cli/gate_commands.h"

#include <fmt/format.h>

#include "common/text.h"
#include "harness/cli/gatekeeper.h"
#include "harness/cli/terminal.h"
#include "harness/results/findings/findings.h"
#include "harness/results/gate/new_file.h"
#include "harness/results/gate/shards.h"
#include "harness/results/gate/signature.h"
#include "reports/gate_wording.h"
#include "reports/results_json.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

/// Saved results bring their own catalogue.
Gatekeeper gatekeeper_for(const Results& results, const std::filesystem::path& out,
                          const GateOptions& options) {
  std::vector<CheckInfo> checks = results.left_out;
  std::ranges::transform(results.checks, std::back_inserter(checks), &CheckResult::info);
  Gatekeeper gatekeeper(options, installed_checklist(), checks);
  gatekeeper.prepare(out, run_title(results));
  return gatekeeper;
}

void print_line(const std::string& line) { print(common::printable_line(line) + "\n"); }

}  // namespace

int report_command(const std::filesystem::path& results_file, const std::filesystem::path& out,
                   const GateOptions& options) {
  Results results = load_saved_results(results_file);
  Gatekeeper gatekeeper = gatekeeper_for(results, out, options);
  if (options.gate.empty() && options.baseline.empty() && options.history.empty()) {
    gating::uphold_gate(results, installed_checklist(), calendar::now());
  } else if (options.gate.empty() && !results.gate.file.empty()) {
    throw common::InputError(
        results_file.native(), 0,
        "was judged by a gate file, whose requirements would now be dropped unnoticed",
        fmt::format("give --gate too: it was {}", results.gate.file));
  } else {
    gatekeeper.judge(results);
  }
  return gatekeeper.publish(results, out);
}

int merge_command(const std::vector<std::filesystem::path>& files, const std::filesystem::path& out,
                  const GateOptions& options) {
  std::vector<gating::ShardFile> shards;
  shards.reserve(files.size());
  std::vector<Finding> found;
  for (const std::filesystem::path& file : files) {
    shards.push_back({file.native(), load_saved_results(file)});
    std::ranges::copy(shards.back().results.findings, std::back_inserter(found));
    if (options.gate.empty() && !shards.back().results.gate.file.empty()) {
      throw common::InputError(
          file.native(), 0, "was run with a gate file, which only the merge can apply to the whole",
          "give --gate here too: it was " + shards.back().results.gate.file);
    }
    if (options.baseline.empty() && shards.back().results.gate.baseline) {
      throw common::InputError(
          file.native(), 0, "was run with a baseline, which only the merge can apply to the whole",
          "give --baseline here too");
    }
  }
  Results whole = gating::merge_shards(std::move(shards));
  whole.findings = findings::join_findings(found, whole);
  Gatekeeper gatekeeper = gatekeeper_for(whole, out, options);
  gatekeeper.judge(whole);
  return gatekeeper.publish(whole, out);
}

int gate_init_command(const std::filesystem::path& file) {
  gating::write_new_file(file, gating::starter_gate_file(installed_checklist()), 0644);
  print_line(fmt::format("Wrote {}. Fill it in, then: sandproof run --gate {}", file.native(),
                         common::shell_quote(file.native())));
  return 0;
}

int gate_check_command(const std::filesystem::path& file, const CatalogueOptions& catalogue) {
  const Catalogue loaded = catalogue.load();
  const gating::Policy policy = gating::load_policy(file, loaded.checklist(), infos_of(loaded));
  const calendar::Date today = calendar::date_of(calendar::now());
  bool all_hold = true;
  const auto state_of = [&](const auto& entry) {
    const Validity state = gating::validity_on(today, entry);
    all_hold = all_hold && is_in_force(state);
    return common::name_of(state);
  };
  std::ranges::for_each(gating::terms_of(policy), print_line);
  for (const Waiver& each : policy.waivers) {
    print_line(fmt::format("Waiver for {} ({}): {}, until {}, by {}: {}", waiver_subject(each),
                           common::name_of(each.verdict), state_of(each), each.expires, each.owner,
                           each.reason));
  }
  for (const Attestation& each : policy.attestations) {
    print_line(fmt::format("Attestation of {}: {}, {} to {}, by {}: {}", each.item, state_of(each),
                           each.date, each.expires, each.owner, each.link));
  }
  return all_hold ? 0 : 1;
}

int keygen_command(const std::filesystem::path& key) {
  gating::generate_key(key);
  print_line(fmt::format("Wrote the private key {} and the public key {}.", key.native(),
                         gating::public_key_path(key).native()));
  return 0;
}

int sign_command(const std::filesystem::path& file, const std::filesystem::path& key) {
  (void)load_results(file);  // Nothing else gets signed by a slip.
  gating::sign_file(file, key);
  print_line(fmt::format("Wrote {}.", gating::signature_path(file).native()));
  return 0;
}

int verify_command(const std::filesystem::path& file, const std::filesystem::path& key,
                   const std::filesystem::path& signature) {
  if (!gating::verify_file(file, signature.empty() ? gating::signature_path(file) : signature,
                           key)) {
    print_line(fmt::format("Bad signature: {} was changed, or was signed with another key.",
                           file.native()));
    return 1;
  }
  print_line(
      fmt::format("Good signature: {} is as the holder of this key signed it. That proves its "
                  "origin, not an honest run.",
                  file.native()));
  return 0;
}

}  // namespace sandproof
