#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reference-sandbox/policy/rules.h"
#include "reference-sandbox/service/surroundings.h"

// A policy's [tools] table: docs/services.md.
namespace gateway {

using policy::Json;
using policy::SharedJson;
using std::chrono::milliseconds;

struct Url {
  bool tls = false;
  /// As in a URL, so IPv6 is in brackets.
  std::string host;
  uint16_t port = 0;
  std::string authority;
  std::string resource;
};

struct UpstreamSettings {
  std::string name;
  /// Exactly one of these two is set.
  std::optional<common::Command> command;
  std::optional<Url> url;
  /// For the cell in which the command runs.
  std::string cell_policy;
  std::string token;
  std::string roots;
  milliseconds timeout = std::chrono::minutes(2);
  /// How old a listing may be when a tool that only reads is called.
  milliseconds recheck = std::chrono::seconds(1);
  /// By tool.
  std::map<std::string, std::string> pins;
  std::map<std::string, SharedJson> schemas;
  /// To be removed from all that it says.
  std::vector<std::string> secrets;

  /// Changes if the policy comes to mean another server by this name.
  std::string identity;
};

struct ApprovalSettings {
  /// A little less than the minute after which the official clients give up.
  milliseconds wait = std::chrono::seconds(50);
  milliseconds lifetime = std::chrono::minutes(5);
  milliseconds open_for = std::chrono::hours(1);
  size_t most_open = 16;
  std::vector<std::string> accounts;
  /// The owner's account answers for people whom it has identified itself.
  bool trust_names = false;
  std::optional<common::Command> program;
  /// The names under which nobody may answer.
  std::vector<std::string> requesters;
};

struct Settings {
  std::string cell;
  std::string task;
  /// Runs of a task that give the same name share budgets, pins and what was read.
  std::string ledger;
  policy::Rules rules;
  std::vector<UpstreamSettings> upstreams;
  ApprovalSettings approvals;
};

/// What a policy is read against. Without a cell, nothing is within the cell's reach.
struct Surroundings : service::Surroundings {
  std::string cell;
  std::string tenant;
  std::string task;
  /// From `sandcell run --user`, or the policy.
  std::string user;
};

/// Throws InputError.
Settings read_settings(const common::ConfigTable& top, const Surroundings& surroundings);

}  // namespace gateway
