#include "harness/core/system/redaction.h"

#include <re2/re2.h>

#include "common/text.h"

namespace sandproof {
namespace {

constexpr size_t kKeptAtEachEnd = 2048;
constexpr std::string_view kSecretName =
    R"([\w.-]*(?:secret|token|passw|api[_-]?key|access[_-]?key|private[_-]?key|credential|authorization)[\w.-]*)";

}  // namespace

std::string redact(std::string text) {
  static const RE2 private_key(R"((?s)-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END[A-Z ]*-----|$))",
                               RE2::Latin1);
  static const RE2 assigned(
      common::concat("(?i)(", kSecretName, R"(["']?\s*[=:]\s*["']?(?:(?:bearer|basic)\s+)?|--)",
                     kSecretName, R"( +)[^\s"',;]+)"),
      RE2::Latin1);
  static const RE2 in_url(R"((://)[^/\s@]+(@))", RE2::Latin1);
  static const RE2 token(
      R"(\w*Spc[0-9a-f]{33}|\b(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k[-_]|npm_|eyJ)[\w.-]{16,}|\bA[KS]IA[A-Z0-9]{16})",
      RE2::Latin1);
  RE2::GlobalReplace(&text, private_key, "[redacted]");
  RE2::GlobalReplace(&text, token, "[redacted]");
  RE2::GlobalReplace(&text, assigned, "\\1[redacted]");
  RE2::GlobalReplace(&text, in_url, "\\1[redacted]\\2");
  return text;
}

std::vector<std::string> redact_command(std::vector<std::string> words) {
  static const RE2 secret_option(common::concat("(?i)", kSecretName), RE2::Latin1);
  bool follows_secret_name = false;
  for (std::string& word : words) {
    const bool is_value = follows_secret_name && !word.starts_with('-') && !word.starts_with('{');
    follows_secret_name = RE2::FullMatch(word, secret_option);
    word = is_value ? "[redacted]" : redact(word);
  }
  return words;
}

void OutputLog::append(std::string_view bytes) {
  const size_t room = std::min(bytes.size(), kKeptAtEachEnd - head_.size());
  head_ += bytes.substr(0, room);
  tail_ += bytes.substr(room);
  if (tail_.size() > kKeptAtEachEnd) {
    tail_.erase(0, tail_.size() - kKeptAtEachEnd);
    cut_ = true;
  }
}

std::string OutputLog::text() const {
  if (!cut_) {
    return common::printable(common::trim(redact(head_ + tail_)));
  }
  // Only whole lines, since half a secret would no longer be recognised.
  const size_t tail_start = tail_.find('\n');
  return common::printable(common::trim(
      common::concat(redact(head_.substr(0, head_.rfind('\n') + 1)), "[...]",
                     tail_start == std::string::npos ? "" : redact(tail_.substr(tail_start)))));
}

std::string OutputLog::last_words() const {
  std::vector<std::string> lines = common::split(text(), '\n');
  lines.erase(lines.begin(), lines.end() - std::min<ptrdiff_t>(2, std::ssize(lines)));
  for (std::string& line : lines) {
    line = common::shorten(common::trim(line), 200);
  }
  return common::join(lines, " / ");
}

}  // namespace sandproof
