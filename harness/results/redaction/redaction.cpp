#include "harness/results/redaction/redaction.h"

#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "common/error.h"
#include "common/secrets.h"
#include "common/text.h"
#include "harness/core/backend/shell_words.h"
#include "harness/core/backend/template.h"
#include "reports/results_fields.h"

namespace sandproof {
namespace {

/// A shorter value is masked only in the word that gave it, or it would riddle every report.
constexpr size_t kShortestAlone = 6;
constexpr int kDeepestQuoting = 4;

struct LongestFirst {
  bool operator()(const std::string& one, const std::string& other) const {
    return one.size() != other.size() ? one.size() > other.size() : one < other;
  }
};

std::map<std::string, std::string, LongestFirst>& masks() {
  static std::map<std::string, std::string, LongestFirst> known;
  return known;
}

/// A path, a placeholder or a variable says where a secret is, and is none.
bool only_refers(std::string_view value) {
  constexpr std::string_view kCapitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ_";
  std::error_code ignored;
  return value.empty() || value.starts_with("~/") || value.starts_with("./") ||
         value.starts_with('{') || value.starts_with("${") || value.starts_with(kSecretMask) ||
         (value.starts_with('$') &&
          value.find_first_not_of(kCapitals, 1) == std::string_view::npos) ||
         (value.starts_with('/') &&
          (common::lowercase(value) == value ||
           std::filesystem::exists(value.substr(0, value.find('/', 1)), ignored)));
}

/// The values that a label within the word gives away.
std::vector<std::string> labelled_values(const std::string& word) {
  const std::string marked = common::redact_labelled(word, common::Certainty::kLikely, "\1");
  std::vector<std::string> values;
  size_t at = marked.find('\1');
  for (size_t mark = at; mark != std::string::npos && at < word.size();) {
    const size_t next = marked.find('\1', mark + 1);
    const std::string kept = marked.substr(mark + 1, std::min(next, marked.size()) - mark - 1);
    const size_t end = next == std::string::npos ? word.size() - std::min(kept.size(), word.size())
                                                 : std::min(word.find(kept, at + 1), word.size());
    // In ~/.aws/credentials:ro, the name is a path's and the colon a mount's.
    const std::string_view label = std::string_view(word).substr(0, at);
    if (!label.ends_with(':') || label.find('/', label.rfind(' ') + 1) == std::string_view::npos) {
      values.push_back(word.substr(at, std::max(end, at) - at));
    }
    at = end + kept.size();
    mark = next;
  }
  return values;
}

std::vector<std::string> words_within(const std::string& word) {
  try {
    return split_command(word);
  } catch (const common::InputError&) {
    return common::split(word, ' ');
  }
}

bool is_secret_name(std::string_view word) {
  // In a launcher's options, a variable called so is hardly anything else.
  static const RE2 variable("(?:[A-Z0-9]+_)+(?:KEY|PASS|PWD|PAT|AUTH|COOKIE|DSN)|PG[A-Z]*PASS");
  const std::string name(word.substr(word.rfind('=') + 1));
  return common::names_secret(name, common::Certainty::kLikely) || RE2::FullMatch(name, variable);
}

/// MAX_TOKENS=100000 and USE_TOKEN=false tune a program; masked, they would riddle its file.
bool only_tunes(const std::string& value, const std::string& name) {
  static const RE2 setting(R"((?i)true|false|yes|no|on|off|none|\d{1,7})");
  return RE2::FullMatch(value, setting) &&
         common::lowercase(name).find("pass") == std::string::npos;
}

/// As in `--token VALUE` and `--setenv GITHUB_TOKEN VALUE`, but not `--env GITHUB_TOKEN IMAGE`.
bool follows_secret_name(const std::vector<std::string>& words, size_t index) {
  if (index == 0 || !is_secret_name(words[index - 1]) || words[index].starts_with("--")) {
    return false;
  }
  const std::string& name = words[index - 1];
  const std::string setter = index > 1 ? common::replace_all(words[index - 2], "-", "") : "";
  return name.substr(name.rfind('=') + 1).starts_with('-') ||
         (setter.ends_with("setenv") && !setter.ends_with("unsetenv"));
}

/// Returns the secrets that it has learnt from these words.
std::vector<std::string> learn(const std::vector<std::string>& words, int depth) {
  std::vector<std::string> all;
  for (size_t index = 0; index < words.size(); ++index) {
    const std::string& word = words[index];
    std::vector<std::string> values = labelled_values(word);
    if (follows_secret_name(words, index)) {
      values.push_back(word);
    }
    // Quoting has made one word of it, so the value of NAME=VALUE goes on to its end.
    if (const size_t equals = word.find('=');
        equals != std::string::npos && is_secret_name(word.substr(0, equals))) {
      values.push_back(word.substr(equals + 1));
    } else if (equals != std::string::npos && depth < kDeepestQuoting) {
      std::ranges::move(learn({word.substr(equals + 1)}, depth + 1), std::back_inserter(values));
    }
    if (const auto inner = words_within(word); inner.size() > 1 && depth < kDeepestQuoting) {
      std::ranges::move(learn(inner, depth + 1), std::back_inserter(values));
    }
    std::erase_if(values, [&](const std::string& value) {
      return only_refers(value) ||
             only_tunes(value, value == word && index > 0 ? words[index - 1] : word);
    });
    std::ranges::sort(values, LongestFirst());
    std::string masked = word;
    for (const std::string& value : values) {
      if (value.size() >= kShortestAlone) {
        masks()[value] = kSecretMask;
      }
      if (word.find(value) == std::string::npos) {
        masked = kSecretMask;  // Escapes hide where it stands.
      }
      masked = common::replace_all(masked, value, kSecretMask);
    }
    if (masked != word && word.size() >= kShortestAlone) {
      masks().emplace(word, masked);
    }
    std::ranges::move(values, std::back_inserter(all));
  }
  return all;
}

/// Walks the layout of results.json, so that no field can be forgotten.
class Scrubber {
 public:
  template <typename Value>
  void required(std::string_view key, Value& value) {
    constexpr auto kIds = common::names("id", "suite", "check", "subject", "plan");
    const bool lists_ids = std::is_same_v<Value, std::vector<std::string>> && key == "checks";
    if (!lists_ids && std::ranges::count(kIds, key) == 0) {
      scrub(value);
    }
  }
  void optional(std::string_view key, auto& value) { required(key, value); }

 private:
  static void scrub(std::string& text) { text = without_secrets(std::move(text)); }
  static void scrub(std::chrono::milliseconds& /*duration*/) {}
  template <typename Value>
  void scrub(std::vector<Value>& values) {
    for (Value& value : values) {
      scrub(value);
    }
  }
  template <typename Value>
  void scrub(std::optional<Value>& value) {
    if (value) {
      scrub(*value);
    }
  }
  template <typename Value>
  void scrub(Value& value) {
    if constexpr (std::is_class_v<Value>) {
      map_fields(*this, value);
    }
  }
};

}  // namespace

void remember_secrets_in(const std::vector<std::string>& words) { learn(words, 0); }

std::string without_secrets(std::string text) {
  for (const auto& [secret, mask] : masks()) {
    text = common::replace_all(std::move(text), secret, mask);
  }
  // Only by shape: labels would take "secrets.keyring: fail" for one.
  for (size_t at = 0; const auto match = common::find_secret(std::string_view(text).substr(at));) {
    const size_t end = std::min(text.find_first_of(" \t\n\"',;`", at + match->end), text.size());
    text.replace(at + match->begin, end - at - match->begin, kSecretMask);
    at += match->begin + kSecretMask.size();
  }
  return text;
}

void remove_secrets(Results& results) {
  // Older results hold their options as they were typed.
  if (!results.checks.empty()) {
    for (const std::string& word : words_within(results.checks.front().rerun)) {
      remember_secrets_in({word});
    }
  }
  Scrubber scrubber;
  map_fields(scrubber, results);
}

}  // namespace sandproof
