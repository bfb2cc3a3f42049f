#pragma once

#include <span>
#include <string_view>

#include "harness/drivers/adapter/conformance/interview.h"

// What `sandproof conform` tries. docs/adapters.md lists the rules.
namespace sandproof::adapter {

struct Rule {
  std::string_view name;
  /// Throws Error or Trouble if the rule is broken.
  void (*check)(Interview&);
  /// What the adapter must do; it is the remedy if the rule is broken.
  std::string_view demand;
  /// The later rules make no sense without this one.
  bool is_basic = false;
  /// The rule holds only for adapters that offer this.
  std::optional<Service> service;
};

std::span<const Rule> message_rules();
std::span<const Rule> command_rules();
std::span<const Rule> service_rules();
std::span<const Rule> control_rules();

}  // namespace sandproof::adapter
