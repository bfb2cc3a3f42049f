#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/config_table.h"
#include "common/unique_fd.h"
#include "reference-sandbox/service/reach.h"

// How a service is started: its side of the contract with cell/service_processes.h.
// It runs outside the cell as the launcher's user, with no variables, and dies with the launcher.
// When the cell has ended it gets SIGTERM, and a moment to end.
namespace service {

class Startup {
 public:
  /// Takes pairs of "--option value". Throws InputError.
  explicit Startup(std::span<const std::string> words);

  /// The whole policy file; a service reads its own tables.
  [[nodiscard]] common::ConfigTable policy() const;
  [[nodiscard]] const std::string& policy_text() const { return policy_text_; }
  /// Empty if absent. Always given: "policy-name", "cell", "tenant" and "task". "workspace" is the
  /// host's path, unless the workspace is in the cell's memory.
  [[nodiscard]] std::string text(const std::string& option) const;
  [[nodiscard]] std::vector<std::string> texts(const std::string& option) const;
  /// The descriptor of "--NAME-fd"; empty if there is none. "listen" is a listener on the cell's
  /// loopback, and another service's name is a packet socket to that service.
  common::UniqueFd take(const std::string& name);
  /// The launcher's variables.
  [[nodiscard]] const std::map<std::string, std::string>& environment() const {
    return environment_;
  }

  /// A path of the policy's: absolute, from "~/", or from the policy's directory.
  [[nodiscard]] std::string host_path(const common::ConfigTable& table, const std::string& key,
                                      const std::string& path) const;
  [[nodiscard]] const Reach& reach() const { return reach_; }

  /// Lets the command start, with these variables added to its own.
  void announce_ready(const std::map<std::string, std::string>& variables = {},
                      std::string_view trust_bundle = {});

 private:
  std::multimap<std::string, std::string> options_;
  std::map<std::string, common::UniqueFd> descriptors_;
  Reach reach_;
  std::string policy_text_;
  std::map<std::string, std::string> environment_;
};

}  // namespace service
