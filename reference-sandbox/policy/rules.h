#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/enum_names.h"
#include "reference-sandbox/policy/condition.h"

// What a policy's [tools] table permits, as plain data: docs/services.md.
namespace policy {

/// None includes another, so that one party can be left to propose and another to commit.
enum class Right { Read, Draft, Commit, Admin };
constexpr auto enum_names(Right) { return common::names("read", "draft", "commit", "admin"); }

enum class Impact { Medium, High, Critical };
constexpr auto enum_names(Impact) { return common::names("medium", "high", "critical"); }

/// Kinds of sensitive data, in the policy's own words.
using Labels = std::set<std::string>;

struct Approval {
  std::string effect;
  std::string target_argument;
  Impact impact = Impact::High;
  size_t approvers = 1;
  /// By argument, the number up to which no approval is needed.
  std::map<std::string, double> above;
};

struct Undo {
  std::string tool;
  SharedJson arguments;
};

/// What holds for a tool whichever rule lets a call through.
struct Tool {
  std::string upstream;
  std::string tenant_argument;
  std::string tenant_prefix_argument;
  std::string depth_argument;
};

struct Allow {
  std::vector<std::string> tools;
  std::vector<Condition> conditions;
  Labels unless_read;

  Right right = Right::Read;
  Labels reads;
  bool sends = false;
  Labels may_send;
  /// In millionths, so that sums are exact.
  uint64_t cost = 0;
  std::optional<Approval> approval;
  std::optional<Undo> undo;
};

struct Deny {
  /// Empty for all.
  std::vector<std::string> tools;
  std::vector<Condition> conditions;
  Labels after_reading;
  std::string reason;
};

struct Budget {
  std::optional<uint64_t> calls;
  std::optional<uint64_t> retries;
  /// In millionths.
  std::optional<uint64_t> cost;
  std::optional<uint64_t> sub_agents;
  std::optional<uint64_t> depth;
};

struct Rules {
  std::string tenant;
  /// How many agents stand above this task.
  uint64_t depth = 0;
  std::set<Right> rights;
  Budget budget;
  std::map<std::string, Tool> tools;
  std::vector<Allow> allow;
  std::vector<Deny> deny;
};

/// Reads `rights`, `depth`, `budget`, `allow` and `deny`. Throws InputError.
Rules read_rules(const common::ConfigTable& table, const std::vector<std::string>& upstreams);

}  // namespace policy
