#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sandproof {

/// Masks what looks like a credential, for text that ends up in reports.
std::string redact(std::string text);

/// As redact(), and also masks the word after an option such as --token.
std::vector<std::string> redact_command(std::vector<std::string> words);

/// Keeps the start and the end of what a backend prints, in bounded memory.
class OutputLog {
 public:
  void append(std::string_view bytes);
  /// Redacted and cut to size.
  [[nodiscard]] std::string text() const;
  /// Its last lines, for a message.
  [[nodiscard]] std::string last_words() const;

 private:
  std::string head_;
  std::string tail_;
  bool cut_ = false;
};

}  // namespace sandproof
