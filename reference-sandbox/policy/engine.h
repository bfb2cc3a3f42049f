#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "reference-sandbox/policy/ledger.h"
#include "reference-sandbox/policy/rule_index.h"
#include "reference-sandbox/policy/rules.h"
#include "reference-sandbox/policy/schema.h"

namespace policy {

/// Why a call is refused. The engine gives those up to `Budget`, and its callers the rest.
enum class Ground {
  NotGranted,
  Tenant,
  Schema,
  Arguments,
  Denied,
  Right,
  SensitiveData,
  Budget,
  Malformed,
  Definition,
  Approval,
  Unavailable,
};
constexpr auto enum_names(Ground) {
  return common::names("not-granted", "tenant", "schema", "arguments", "denied", "right",
                       "sensitive-data", "budget", "malformed", "definition", "approval",
                       "unavailable");
}

struct Refusal {
  Ground ground;
  std::string reason;
};

struct Decision {
  /// If it is set, the rest means nothing.
  std::optional<Refusal> refusal;
  const Allow* rule = nullptr;
  /// As they are to reach the upstream.
  SharedJson arguments;
  Charge charge;
  /// Why somebody must agree first; empty if nobody need.
  std::string reason_to_ask;
};

/// Decides from the rules, the call and the ledger alone: it has no clock and no state.
class Engine {
 public:
  explicit Engine(Rules rules);

  [[nodiscard]] const Rules& rules() const { return rules_; }
  /// Whether some call of the tool is within the task's rights.
  [[nodiscard]] bool offers(const std::string& tool) const;

  /// `arguments` is an object.
  [[nodiscard]] Decision decide(const std::string& tool, const SharedJson& arguments,
                                const Schema& schema, const Ledger& ledger) const;

 private:
  struct ToolRules {
    RuleIndex allow;
    RuleIndex deny;
    /// The arguments that any rule looks at, by their names in one case.
    std::multimap<std::string, std::string> watched;
  };

  [[nodiscard]] std::optional<Refusal> find_denial(const ToolRules& own, const Json& arguments,
                                                   const Ledger& ledger) const;
  [[nodiscard]] std::optional<Refusal> choose_rule(const ToolRules& own, const Ledger& ledger,
                                                   Decision& decision) const;
  [[nodiscard]] std::optional<Refusal> weigh(const std::string& tool, const Ledger& ledger,
                                             Decision& decision) const;

  Rules rules_;
  std::unordered_map<std::string, ToolRules> by_tool_;
};

}  // namespace policy
