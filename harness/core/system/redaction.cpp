#include "harness/core/system/redaction.h"

#include <re2/re2.h>

#include "common/secrets.h"
#include "common/text.h"

namespace sandproof {
namespace {

constexpr size_t kKeptAtEachEnd = 2048;

}  // namespace

std::string redact(std::string text) {
  static const RE2 canary(R"(\w*Spc[0-9a-f]{33})", RE2::Latin1);
  RE2::GlobalReplace(&text, canary, "[redacted]");
  return common::redact_secrets(std::move(text));
}

std::vector<std::string> redact_command(std::vector<std::string> words) {
  static const RE2 name(R"([\w.-]+)");
  bool follows_secret_name = false;
  for (std::string& word : words) {
    const bool is_value = follows_secret_name && !word.starts_with('-') && !word.starts_with('{');
    follows_secret_name =
        RE2::FullMatch(word, name) && common::names_secret(word, common::Certainty::kLikely);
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
    line = common::shorten(common::trim(line), 400);
  }
  return common::join(lines, " / ");
}

}  // namespace sandproof
