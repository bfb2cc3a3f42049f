#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

namespace service {

using Words = std::span<const std::string>;

/// The words of an operator's command.
class CommandLine {
 public:
  /// Takes "--flag", "--option VALUE", "--option=VALUE" and "--". Throws InputError.
  CommandLine(Words words, const std::vector<std::string>& flags,
              const std::vector<std::string>& options);

  [[nodiscard]] bool has(const std::string& name) const { return given_.contains(name); }
  /// The last value; empty if there is none.
  [[nodiscard]] std::string text(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> texts(const std::string& name) const;
  [[nodiscard]] const std::vector<std::string>& operands() const { return operands_; }

 private:
  std::map<std::string, std::vector<std::string>> given_;
  std::vector<std::string> operands_;
};

/// Prints `help` if the words ask for it.
bool printed_help(Words words, const char* help);

void print_line(const std::string& text);

}  // namespace service
