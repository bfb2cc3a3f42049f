#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/config_table.h"
#include "common/unique_fd.h"
#include "reference-sandbox/service/surroundings.h"

// How a service is started: its side of the contract with cell/service_processes.h.
// It runs outside the cell as the launcher's user, with no variables, and dies with the launcher.
// When the cell has ended it gets SIGTERM, and a moment to end.
namespace service {

class Startup {
 public:
  /// Takes pairs of "--option value". Throws InputError.
  explicit Startup(std::span<const std::string> words);

  /// The whole policy, with what it extends; a service reads its own tables.
  [[nodiscard]] common::ConfigTable policy() const;
  [[nodiscard]] const std::string& policy_text() const { return policy_text_; }
  /// Empty if absent. Always given: "policy-name", "cell", "tenant" and "task". "workspace" is the
  /// host's path, unless the workspace is in the cell's memory.
  [[nodiscard]] std::string text(const std::string& option) const;
  [[nodiscard]] std::vector<std::string> texts(const std::string& option) const;
  /// The descriptor of "--NAME-fd"; empty if there is none. "listen" is a listener on the cell's
  /// loopback, and another service's name is a packet socket to that service.
  common::UniqueFd take(const std::string& name);
  [[nodiscard]] const Surroundings& surroundings() const { return surroundings_; }
  /// The launcher's user, who alone may give commands.
  [[nodiscard]] uid_t owner() const { return owner_; }

  /// Lets the command start, with these variables added to its own.
  void announce_ready(const std::map<std::string, std::string>& variables = {},
                      std::string_view trust_bundle = {});

 private:
  std::multimap<std::string, std::string> options_;
  std::map<std::string, common::UniqueFd> descriptors_;
  Surroundings surroundings_;
  uid_t owner_ = ::geteuid();
  std::string policy_text_;
};

}  // namespace service
