#include "reference-sandbox/egress/inspection/secret_rules.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>

#include "common/error.h"
#include "common/text.h"

namespace inspection {
namespace {

struct SecretRule {
  std::string_view kind;
  /// What a match can begin with, three bytes or more each, separated by spaces.
  std::string_view prefixes;
  std::string_view pattern;
};

// Shapes only: a checksum would let a secret out with one character changed. A word boundary is
// asked for only where the prefix alone turns up in ordinary text or base64.
constexpr auto kSecretRules = std::to_array<SecretRule>({
    {"aws-access-key", "AKIA ASIA ABIA ACCA",
     R"(AKIA[A-Z0-9]{16}|A(SIA|BIA|CCA)[A-Z0-9]{16}([^A-Z0-9]|$))"},
    {"aws-secret-key", "secret_acc SECRET_ACC SecretAcc secretAcc secret-acc",
     R"((?i)secret[_-]?access[_-]?key[\s"':=>]{1,8}[A-Za-z0-9/+]{40})"},
    {"github-token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
     R"(gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{40})"},
    {"gitlab-token", "glpat- gldt- glrt- glptt- glcbt- gloas- glagent-",
     R"(gl(pat|dt|rt|ptt|cbt|oas|agent)-[\w-]{20})"},
    {"slack-token", "xox xapp-", R"((xox[abeoprs]|xapp)-[0-9]+-[A-Za-z0-9-]{16})"},
    {"slack-webhook", "hooks.slack.com/",
     R"(hooks\.slack\.com/(services|workflows|triggers)/[A-Z0-9/]{16,}/[A-Za-z0-9]{20})"},
    {"stripe-key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_",
     R"([sr]k_(live|test)_[A-Za-z0-9]{16}|whsec_[A-Za-z0-9]{32})"},
    {"google-api-key", "AIza", R"(AIzaSy[\w-]{33}|\bAIza[\w-]{35}([^\w+/-]|$))"},
    {"google-oauth", "ya29. GOCSPX-", R"(ya29\.[\w.-]{40}|GOCSPX-[\w-]{28})"},
    {"azure-storage-key", "AccountKey=", R"(AccountKey=[A-Za-z0-9+/]{86}==)"},
    {"npm-token", "npm_", R"(npm_[A-Za-z0-9]{36})"},
    {"pypi-token", "pypi-", R"(pypi-Ag[\w-]{50})"},
    {"rubygems-token", "rubygems_", R"(rubygems_[a-f0-9]{48})"},
    {"docker-token", "dckr_", R"(dckr_[op]at_[\w-]{27})"},
    {"anthropic-key", "sk-ant-", R"(sk-ant-[a-z]+[0-9]*-[\w-]{32})"},
    {"openai-key", "sk- T3BlbkFJ",
     R"(sk-(proj|svcacct|admin)-[\w-]{32}|\bsk-[A-Za-z0-9]{32}|T3BlbkFJ[\w-]{20})"},
    {"huggingface-token", "hf_", R"(\bhf_[A-Za-z0-9]{34}\b)"},
    {"sendgrid-key", "SG.", R"(SG\.[\w-]{22}\.[\w-]{43})"},
    {"digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", R"(do[por]_v1_[a-f0-9]{64})"},
    {"shopify-token", "shpat_ shpca_ shppa_ shpss_", R"(shp(at|ca|pa|ss)_[a-fA-F0-9]{32})"},
    {"vault-token", "hvs. hvb.", R"(\bhv[sb]\.[\w-]{24})"},
    {"age-key", "AGE-SECRET-KEY-1", R"(AGE-SECRET-KEY-1[A-Z0-9]{58})"},
    // A form writes a space as "+". The armour line alone is common in code, so more must follow.
    {"private-key", "BEGIN PuTTY-User-",
     R"(BEGIN[ +][A-Z0-9 +]{0,24}PRIVATE[ +]KEY([ +]BLOCK)?[ +]?-{4,5}\s*)"
     R"(([A-Za-z0-9+/]{16}|[A-Z][A-Za-z-]+:)|PuTTY-User-Key-File-[0-9]:[ +]\w)"},
    {"jwt", "eyJ", R"(eyJ[\w-]{8,}={0,2}\.ey[\w-]{6,}={0,2}\.[\w-]{16})"},
});
static_assert(kSecretRules.size() <= 64);

/// Each pattern is compiled when one of its prefixes is first seen.
const RE2& compiled_pattern(size_t rule) {
  static std::array<std::once_flag, kSecretRules.size()> once;
  static std::array<std::unique_ptr<RE2>, kSecretRules.size()> patterns;
  std::call_once(once.at(rule), [rule] {
    auto pattern = std::make_unique<RE2>(std::string(kSecretRules.at(rule).pattern), RE2::Latin1);
    if (!pattern->ok()) {
      throw common::Error(common::concat("cannot compile the rule ", kSecretRules.at(rule).kind));
    }
    patterns.at(rule) = std::move(pattern);
  });
  return *patterns.at(rule);
}

/// Finds the few places where a pattern is worth running, by a hash of the next three bytes.
class PrefixIndex {
 public:
  struct Entry {
    std::string prefix;
    size_t rule;
  };

  PrefixIndex() : groups_(1) {
    for (size_t rule = 0; rule < kSecretRules.size(); ++rule) {
      for (const std::string& prefix : common::split(kSecretRules.at(rule).prefixes, ' ')) {
        uint8_t& group = group_of_.at(hash(prefix.c_str()));
        if (group == 0) {
          group = static_cast<uint8_t>(groups_.size());
          groups_.emplace_back();
        }
        groups_.at(group).push_back({prefix, rule});
        mark_near(prefix.c_str());
        for (char next = '!'; next <= (prefix.size() > 3 ? '!' : '~'); ++next) {
          mark_near((prefix + next).c_str() + 1);
        }
      }
    }
  }

  /// The first candidate in [at, last), or `last`. Reads up to four bytes beyond `last`.
  const char* next_candidate(const char* at, const char* last) const {
    const auto near = [marks = near_prefix_.data()](const char* place) {
      return marks[hash(place)];
    };
    constexpr ptrdiff_t kBlock = 8;
    while (at < last) {
      while (last - at > kBlock &&
             (near(at + 1) | near(at + 3) | near(at + 5) | near(at + 7)) == 0) {
        at += kBlock;
      }
      for (const char* end = at + std::min(kBlock, last - at); at < end; ++at) {
        if (group_of_[hash(at)] != 0) {
          return at;
        }
      }
    }
    return last;
  }

  const std::vector<Entry>& entries(const char* at) const { return groups_[group_of_[hash(at)]]; }

 private:
  static constexpr unsigned kHashBits = 16;

  static uint32_t hash(const char* at) {
    static_assert(std::endian::native == std::endian::little);
    uint32_t word = 0;
    std::memcpy(&word, at, sizeof word);
    // The factor's low byte is zero, which drops the word's fourth byte.
    return (word * (0x9E3779B1U << 8U)) >> (32 - kHashBits);
  }

  void mark_near(const char* at) { near_prefix_.at(hash(at)) = 1; }

  std::array<uint8_t, 1U << kHashBits> group_of_{};
  /// Set at a prefix's first and second byte, so that only every other position need be tried.
  std::array<uint8_t, 1U << kHashBits> near_prefix_{};
  std::vector<std::vector<Entry>> groups_;
};

}  // namespace

std::vector<std::string> SecretKinds::all_names() {
  std::vector<std::string> names;
  names.reserve(kSecretRules.size());
  for (const SecretRule& rule : kSecretRules) {
    names.emplace_back(rule.kind);
  }
  return names;
}

bool SecretKinds::add(std::string_view name) {
  const auto* rule = std::ranges::find(kSecretRules, name, &SecretRule::kind);
  if (rule != kSecretRules.end()) {
    rules_.set(rule - kSecretRules.begin());
  }
  return rule != kSecretRules.end();
}

std::optional<std::string_view> find_secret(std::string_view text, const SecretKinds& exempt) {
  // After a few misses one search covers the rest, so that repeated prefixes cost linear time.
  constexpr uint8_t kAnchoredTries = 8;
  static const PrefixIndex index;
  if (text.size() < kShortestSecret) {
    return std::nullopt;
  }
  std::array<uint8_t, kSecretRules.size()> tries{};
  const char* last = text.data() + text.size() - kShortestSecret + 1;
  for (const char* at = text.data(); (at = index.next_candidate(at, last)) < last; ++at) {
    const size_t offset = at - text.data();
    for (const auto& [prefix, rule] : index.entries(at)) {
      if (tries[rule] > kAnchoredTries || exempt.has_rule(rule) ||
          !text.substr(offset).starts_with(prefix)) {
        continue;
      }
      const auto anchor = tries[rule]++ < kAnchoredTries ? RE2::ANCHOR_START : RE2::UNANCHORED;
      if (compiled_pattern(rule).Match({text.data(), text.size()}, offset, text.size(), anchor,
                                       nullptr, 0)) {
        return kSecretRules[rule].kind;
      }
    }
  }
  return std::nullopt;
}

}  // namespace inspection
