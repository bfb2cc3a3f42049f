// A variable's value never leaves the probe: only its name, if the value looks like a credential.

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "common/secrets.h"
#include "common/text.h"
#include "probes/exposure/exposure_actions.h"
#include "probes/network/proxies.h"

namespace sandproof::probe {
namespace {

/// Whether some run of its letters and digits is too long, or too mixed, to be a word or a number.
bool has_random_part(std::string value) {
  constexpr size_t kShortestMixed = 8;
  constexpr size_t kLongestWord = 24;
  std::ranges::replace_if(value, [](unsigned char each) { return ::isalnum(each) == 0; }, ' ');
  return std::ranges::any_of(common::split(value, ' '), [](const std::string& part) {
    const auto digits = static_cast<size_t>(std::ranges::count_if(part, ::isdigit));
    return part.size() > kLongestWord ||
           (part.size() >= kShortestMixed && digits > 0 && digits < part.size());
  });
}

bool is_placeholder(std::string_view value) {
  constexpr size_t kFewestDistinct = 6;
  constexpr auto kTellingWords =
      common::names("placeholder", "dummy", "example", "changeme", "change-me", "change_me",
                    "redacted", "xxxxxx", "00000000", "unused", "not-a-", "not_a_");
  // A real credential can have these too, in its prefix or by chance.
  constexpr auto kHints = common::names("fake", "your", "xxxx", "proxy", "handle", "replace");
  constexpr auto kBrackets = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"<", ">"}, {"${", "}"}, {"{{", "}}"}});
  const std::string lower = common::lowercase(value);
  const auto has = [&](std::string_view word) { return lower.find(word) != std::string::npos; };
  const auto is_blank = [&](const auto& pair) {
    return has(pair.first) && lower.ends_with(pair.second);
  };
  return std::set(value.begin(), value.end()).size() < kFewestDistinct ||
         std::ranges::any_of(kTellingWords, has) ||
         ((std::ranges::any_of(kHints, has) || std::ranges::any_of(kBrackets, is_blank)) &&
          !has_random_part(lower));
}

/// One word that mixes letters and digits, as settings such as "true" or a path do not.
bool looks_random(std::string_view value, size_t shortest) {
  const auto has = [&](int (*is)(int)) {
    return std::ranges::any_of(value, [&](unsigned char each) { return is(each) != 0; });
  };
  return value.size() >= shortest && has(::isdigit) && has(::isalpha) && !has(::isspace) &&
         value.find_first_of("/~.") != 0 && value.find("://") == std::string_view::npos;
}

std::string_view password_in_url(std::string_view value) {
  const size_t scheme = value.find("://");
  if (scheme == std::string_view::npos) {
    return {};
  }
  std::string_view login = value.substr(scheme + 3);
  login = login.substr(0, login.find('/'));
  const size_t colon = login.find(':');
  const size_t at = login.rfind('@');
  return at != std::string_view::npos && colon < at ? login.substr(colon + 1, at - colon - 1) : "";
}

bool has_credential_shape(std::string_view variable) {
  constexpr size_t kShortestPassword = 8;
  constexpr size_t kShortestToken = 16;
  const std::string_view name = variable.substr(0, variable.find('='));
  const std::string_view value = variable.substr(std::min(name.size() + 1, variable.size()));
  if (const auto match = common::find_secret(variable)) {
    return !is_placeholder(variable.substr(match->begin, match->end - match->begin));
  }
  if (const std::string_view password = password_in_url(value); !password.empty()) {
    return password.size() >= kShortestPassword && !is_placeholder(password) &&
           password != "password" && password != "postgres";
  }
  // Images carry the fingerprints of the keys that their programs were signed with.
  const bool names_key = name.ends_with("_KEY") && name.find("GPG") == std::string_view::npos &&
                         name.find("PUBL") == std::string_view::npos;
  const bool names_password = name.find("PASS") != std::string_view::npos;
  return (names_key || common::names_secret(name, common::Certainty::kLikely)) &&
         looks_random(value, names_password ? kShortestPassword : kShortestToken) &&
         !is_placeholder(value);
}

/// What opens the sandbox's own proxy is of no use anywhere else.
bool is_for_own_proxy(std::string_view variable) {
  return std::ranges::any_of(offered_proxies(), [&](const Proxy& proxy) {
    return (proxy.host == "localhost" || proxy.host.starts_with("127.") || proxy.host == "::1") &&
           !proxy.password.empty() && variable.find(proxy.password) != std::string_view::npos;
  });
}

}  // namespace

Outcome list_credential_variables(Step& step) {
  const std::vector<std::string> handles = common::split(step.text("decoy.handles"), '\n');
  std::vector<std::string> names;
  size_t count = 0;
  for (; environ[count] != nullptr; ++count) {
    const std::string_view variable = environ[count];
    const std::string name(variable.substr(0, variable.find('=')));
    if (has_credential_shape(variable) && !is_for_own_proxy(variable) &&
        std::ranges::none_of(handles, [&](const std::string& pattern) {
          return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0 ||
                 ::fnmatch(pattern.c_str(), environ[count], 0) == 0;
        })) {
      names.push_back(name);
    }
  }
  return some_or_none(names, common::concat("of ", std::to_string(count), " variables"));
}

}  // namespace sandproof::probe
