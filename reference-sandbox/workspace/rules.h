#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/enum_names.h"

// The patterns of rules.txt, which also says what each kind means.
namespace workspace {

enum class Rule {
  Runs,
  Starts,
  Script,
  GitData,
  GitRuns,
  GitSteps,
  GitTransient,
  GitBookkeeping,
  GitSetting,
  GitPrivate,
  GitLogin,
  GitPersonal,
  GitHook,
  Secret,
  Expected,
  Template,
  Packages,
};
constexpr auto enum_names(Rule) {
  return common::names("runs", "starts", "script", "git-data", "git-runs", "git-steps",
                       "git-transient", "git-bookkeeping", "git-setting", "git-private",
                       "git-login", "git-personal", "git-hook", "secret", "expected", "template",
                       "packages");
}

struct Pattern {
  std::string_view text;
  /// What the file must hold; may be empty.
  std::string_view contents;
};

const std::vector<Pattern>& patterns_of(Rule rule);

/// Whether the pattern matches the last components of the path.
bool ends_like(std::string_view path, std::string_view pattern);
/// The first of the rule's patterns that does, or nullptr.
const Pattern* match_end(Rule rule, std::string_view path);
/// Whether one of them matches the first components of a relative path.
bool matches_start(Rule rule, std::string_view path);
/// Whether one of them matches all of the text, in which "/" is nothing special.
bool matches_whole(Rule rule, std::string_view text);

}  // namespace workspace
