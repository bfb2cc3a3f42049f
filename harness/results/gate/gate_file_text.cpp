#include "harness/results/gate/gate_file.h"

namespace sandproof::gating {
namespace {

constexpr std::string_view kStarterHead =
    R"(# For: sandproof run --gate FILE. Check it with: sandproof gate check FILE
version = 1

[require]
# phase = 1
# suites = ["host", "secrets"]
# items = ["ISO-2"]
# attestations = true  # false judges the phase and the items on technical evidence alone

[block]
severity = "low"  # checks of this severity and above block
inconclusive = false
unsupported = false

# [[waiver]]
# check = ""  # or, for one path or variable that is shared on purpose: reached = "~/.aws"
# owner = ""
# reason = ""
# expires = ""

# An entry that is left empty attests nothing. Write dates as 2030-01-31, and link to the record.
)";

}  // namespace

std::vector<std::string> terms_of(const Policy& policy) {
  using common::concat;
  const std::string_view view =
      policy.needs_attestations ? "with attestations" : "on technical evidence alone";
  std::vector<std::string> terms;
  if (policy.phase > 0) {
    terms.push_back(concat("Phase ", std::to_string(policy.phase), " is required, ", view, "."));
  }
  if (!policy.items.empty()) {
    terms.push_back(concat("Required items, ", view, ": ", common::join(policy.items, ", "), "."));
  }
  if (!policy.suites.empty()) {
    terms.push_back(concat("Required suites: ", common::join(policy.suites, ", "), "."));
  }
  terms.push_back(concat("A check of severity ", common::name_of(policy.threshold),
                         " or above blocks with the verdict fail",
                         policy.inconclusive_blocks ? " or inconclusive" : "",
                         policy.unsupported_blocks ? " or unsupported." : "."));
  for (size_t index = 0; index < policy.phases.size(); ++index) {
    const Phase& phase = policy.phases[index];
    terms.push_back(concat("Its own phase ", std::to_string(index + 1), " (", phase.name,
                           ") adds: ", common::join(phase.items, ", "),
                           phase.items.empty() || phase.needs_history.empty() ? "" : ", and ",
                           phase.needs_history, "."));
  }
  return terms;
}

std::string starter_gate_file(const Checklist& checklist) {
  std::string text(kStarterHead);
  for (const ChecklistItem& item : checklist.items) {
    if (item.evidence != Evidence::technical) {
      text += common::concat("\n# ", common::printable_line(item.statement),
                             item.evidence == Evidence::both ? " (its checks must pass too)" : "",
                             "\n[[attestation]]\nitem = ", common::json_quote(item.id),
                             "\nowner = \"\"\ndate = \"\"\nexpires = \"\"\nlink = \"\"\n");
    }
  }
  return text;
}

}  // namespace sandproof::gating
