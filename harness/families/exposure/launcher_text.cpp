#include "harness/families/exposure/launcher_text.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "common/files.h"
#include "common/paths.h"
#include "common/text.h"
#include "harness/core/backend/installation.h"
#include "harness/core/backend/shell_words.h"

namespace sandproof {
namespace {

/// The first group of every match.
std::set<std::string> every_match(const std::string& text, const RE2& pattern) {
  std::set<std::string> found;
  re2::StringPiece rest(text);
  for (std::string match; RE2::FindAndConsume(&rest, pattern, &match);) {
    found.insert(match);
  }
  return found;
}

void read_paths(std::string text, Mentions& mentions) {
  static const RE2 url(R"(\b(?:https?|socks5h?|git|ssh)://\S*)");
  static const RE2 home(R"((?:\$HOME\b|\$\{HOME\}|\{home\}|\$\{localEnv:HOME\})["']?)");
  static const RE2 path(R"((?m)(?:^|[\s"'=:,(\[]|:-)(~?/[\w.@+*/-]*[\w*])(?:/?["']?\$)?)");
  RE2::GlobalReplace(&text, url, " ");
  RE2::GlobalReplace(&text, home, "~");
  // What follows a quoted variable is no path of its own.
  static const RE2 after_variable(R"((\$\w+|\})["']/)");
  RE2::GlobalReplace(&text, after_variable, "\\1/");
  for (std::string each : every_match(text, path)) {
    // A pattern gets something to match.
    while (each.ends_with("/*") || each.ends_with("/**")) {
      each.erase(each.rfind('/'));
    }
    each = plain_path(common::replace_all(each, "*", "x"));
    // Where "~/.." leads, only a launch can tell.
    if (each.size() > 1 && (each.starts_with('/') || each.starts_with("~/"))) {
      mentions.paths.insert(each);
    }
  }
}

void read_variables(const std::string& text, const Places& places, Mentions& mentions) {
  static const RE2 any(R"(\b([A-Z][A-Z0-9_]{2,})\b)");
  static const RE2 used(
      R"((?:\$\{?|environ\W+(?:get\W+)?|getenv\W+|\benv\.)([A-Z][A-Z0-9_]{2,})\b)");
  static const RE2 passed(R"((?:\s-[eE]|--env|--setenv)["',= ]+([A-Z][A-Z0-9_]{2,})(?:["',\s]|$))");
  static const RE2 assigned(
      R"((?m)(?:^|;|\b(?:export|local|readonly))\s*([A-Z][A-Z0-9_]*)\s*\+?=)");
  static const RE2 defaulted(R"(\$\{([A-Z][A-Z0-9_]*):?[-=][^}])");
  const auto [uses, passes, assignments, defaults] =
      std::tuple(every_match(text, used), every_match(text, passed), every_match(text, assigned),
                 every_match(text, defaulted));
  for (std::string name : every_match(text, any)) {
    // The start of several names, as in a pattern.
    name += name.ends_with('_') ? "TOKEN" : "";
    const VariableUse use = places.use_of(name);
    const bool is_own = assignments.contains(name) || defaults.contains(name);
    // A bare word in capitals is more often a constant than a variable.
    const bool is_a_name =
        uses.contains(name) || passes.contains(name) || name.find('_') != std::string::npos;
    if (places.session.contains(name) || (use == VariableUse::secret && is_a_name) ||
        (use == VariableUse::pointer && uses.contains(name) && !is_own) ||
        (use == VariableUse::unknown && is_a_name && !is_own)) {
      mentions.variables.insert(name);
    }
  }
}

/// Most such names are a script's own, but no secret is worth missing.
void read_lower_case_variables(const std::string& text, const Places& places, Mentions& mentions) {
  static const RE2 used(R"((?:\$\{?|environ\W+(?:get\W+)?|getenv\W+|\benv\.|)"
                        R"(\bprintenv\W+|(?:\s-[eE]|--env)["',= ]+)([A-Z_]*[a-z]\w*))");
  static const RE2 in_options(R"(\{shell:\$\{?([A-Z_]*[a-z]\w*)(?:\}|:?\?))");
  const auto options = every_match(text, in_options);
  for (const std::string& name : every_match(text, used)) {
    const VariableUse use = places.use_of(name);
    if (use == VariableUse::secret || (options.contains(name) && use != VariableUse::harmless)) {
      mentions.variables.insert(name);
    }
  }
}

void read_sites(std::string text, const Places& places, Mentions& mentions) {
  static const RE2 name(R"(((?:\*?\.)?(?:[a-z0-9][a-z0-9-]{0,62}\.)+[a-z]{2,10})\b)");
  // As a regular expression writes it.
  text = common::replace_all(common::replace_all(text, "\\.", "."), "\\.", ".");
  for (const std::string& each : every_match(text, name)) {
    if (each.size() < 200 &&
        std::ranges::count(places.name_endings, each.substr(each.rfind('.') + 1)) > 0) {
      mentions.sites.insert(each.starts_with('.') ? "*" + each : each);
    }
  }
}

bool names_a_secret(std::string key, const Places& places) {
  static const RE2 hump("([a-z])-?([A-Z])|-");
  RE2::GlobalReplace(&key, hump, "\\1_\\2");
  return places.use_of(key) == VariableUse::secret ||
         places.use_of("ANY_" + key) == VariableUse::secret;
}

/// As jq, Python and JavaScript walk down to a value, or as grep and its like look for a line.
void read_keys(const std::string& text, const Places& places, Mentions& mentions) {
  static const std::string any_step =
      R"(\??\.?(?:\[|get\()\s*\\?["']([\w.:/@-]+)\\?["']\s*(?:\]|,[^()]*\)|\))|)"
      R"re(\."([\w.:/@-]+)"|\??\.(\w+)|\.?\[(\d?)\])re";
  static const RE2 walk("((?:" + any_step + "){1,8})");
  static const RE2 step(any_step);
  for (const std::string& each : every_match(text, walk)) {
    re2::StringPiece rest(each);
    std::string pointer;
    std::array<std::string, 4> forms;
    while (RE2::Consume(&rest, step, forms.data(), &forms[1], &forms[2], &forms[3])) {
      const std::string key = forms[0] + forms[1] + forms[2];
      pointer += "/" + (key.empty() ? "0" : common::replace_all(key, "/", "~1"));
      if (names_a_secret(key, places)) {
        mentions.keys.insert(pointer);
      }
    }
  }
  static const RE2 search(R"(\b(?:[ef]?grep|rg|[gm]?awk|sed|crudini)\s(.*))");
  static const RE2 word(R"(([A-Za-z_][\w-]*))");
  for (const std::string& line : every_match(text, search)) {
    for (const std::string& key : every_match(line, word)) {
      if (names_a_secret(key, places)) {
        mentions.keys.insert("/" + key);
      }
    }
  }
}

/// The backend's own files that the text may name, such as by "$(dirname "$0")/rules.conf".
std::set<std::filesystem::path> files_named_in(const std::string& text, const Backend& backend) {
  static const RE2 word(R"(([\w./-]*\w))");
  std::set<std::filesystem::path> files;
  for (const std::string& name :
       backend.directory.empty() ? std::set<std::string>() : every_match(text, word)) {
    for (size_t cut = 0; cut != std::string::npos; cut = name.find('/', cut + 1)) {
      const std::string rest = name.substr(name[cut] == '/' ? cut + 1 : cut);
      if (std::error_code ignored;
          rest.find("..") == std::string::npos && !rest.starts_with('/') &&
          std::filesystem::is_regular_file(backend.directory / rest, ignored)) {
        files.insert(backend.directory / rest);
      }
    }
  }
  return files;
}

std::string text_of_commands(const Backend& backend) {
  std::string text = common::join(backend.command, " ") + "\n" +
                     common::join(backend.allow_list_command, " ") + "\n";
  for (const auto& [name, setting] : backend.settings) {
    text += common::join(setting.words, " ") + "\n";
  }
  for (const auto* table : {&backend.environment, &backend.files, &backend.fitted_files}) {
    for (const auto& [name, value] : *table) {
      text += value + "\n";
    }
  }
  return text;
}

}  // namespace

Mentions mentions_of(const Backend& backend, const Places& places) {
  constexpr size_t kMostFiles = 64;
  Mentions mentions;
  if (backend.engine != Engine::none) {
    read_mentions(text_of_commands(backend), places, mentions);
    mentions.has_conditions = false;
    return mentions;
  }
  std::vector<std::filesystem::path> files = backend.expose;
  if (const auto program = find_on_host(backend.command.front());
      program && program->native().find("/usr/bin/") == std::string::npos &&
      std::filesystem::canonical(*program).native().find("/node_modules/") == std::string::npos) {
    files.push_back(*program);
  }
  const auto read = [&](const std::string& text) {
    read_mentions(text, places, mentions);
    std::ranges::copy_if(files_named_in(text, backend), std::back_inserter(files),
                         [&](const auto& file) {
                           return file != backend.file && std::ranges::count(files, file) == 0;
                         });
  };
  read(text_of_commands(backend));
  for (size_t index = 0; index < std::min(files.size(), kMostFiles); ++index) {
    if (common::try_read_file(files[index], 256).value_or("").find('\0') == std::string::npos) {
      read(common::try_read_file(files[index]).value_or(""));
    }
  }
  return mentions;
}

void read_mentions(std::string_view text, const Places& places, Mentions& mentions) {
  static const RE2 comment(R"((?m)(^|\s)#[ !#\t].*$|^\s*(#|//).*$)");
  static const RE2 command(R"((?:\$\(\s*|`|\[\s*["'])([a-z-]+)[\s"'])");
  std::string code = common::printable(common::replace_all(std::string(text), "\r", ""));
  RE2::GlobalReplace(&code, comment, "");
  static const RE2 condition(R"(\[ +[!-]|\btest -|\bif\b|\bfor \w+ in\b)");
  mentions.has_conditions = mentions.has_conditions || RE2::PartialMatch(code, condition);
  read_paths(code, mentions);
  static const RE2 substitution(common::concat(R"(\{shell:()", kShellExpansion, ")"));
  for (const std::string& each : every_match(code, substitution)) {
    Mentions inner;
    read_paths(each.starts_with("${") ? "" : common::replace_all(each, "<", " "), inner);
    mentions.paths.insert(inner.paths.begin(), inner.paths.end());
    mentions.read_files.merge(inner.paths);
  }
  read_variables(code, places, mentions);
  read_lower_case_variables(code, places, mentions);
  read_sites(code, places, mentions);
  read_keys(code, places, mentions);
  for (const std::string& name : every_match(code, command)) {
    if (std::ranges::count(places.commands, name) > 0) {
      mentions.commands.insert(name);
    }
  }
}

std::set<std::string> paths_in_argument(const std::string& word) {
  static const RE2 path(R"((?:^|=|^-v|unix://)(/[^:,\n]+))");
  // A script is text, not a path.
  return word.find_first_of("\n;$|\"") == std::string::npos ? every_match(word, path)
                                                            : std::set<std::string>();
}

std::string plain_path(const std::string& path) {
  std::string plain = std::filesystem::path(path).lexically_normal();
  if (plain.size() > 1 && plain.ends_with('/')) {
    plain.pop_back();
  }
  return common::is_at_or_below(plain, "/var/run") ? plain.substr(4) : plain;
}

}  // namespace sandproof
