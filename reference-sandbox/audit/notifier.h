#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/spawn.h"

namespace audit {

/// Runs the policy's command for each alert, with the alert's record on its standard input.
/// The recorder does not wait for it, except for a few seconds at its own end.
class Notifier {
 public:
  Notifier(std::vector<std::string> command, const std::map<std::string, std::string>& environment);
  Notifier(const Notifier&) = delete;
  Notifier& operator=(const Notifier&) = delete;
  ~Notifier();

  void notify(std::string_view record);

 private:
  std::vector<std::string> command_;
  std::vector<std::string> variables_;
  std::vector<common::Child> started_;
};

}  // namespace audit
