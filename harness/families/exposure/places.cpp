#include "harness/families/exposure/places.h"

#include <fnmatch.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>

#include "common/config_table.h"
#include "common/paths.h"
#include "harness/core/backend/installation.h"

namespace sandproof {
namespace {

bool matches_any_pattern(const Places::Words& patterns, const std::string& text) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return ::fnmatch(pattern.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
  });
}

std::string with_own_id(const std::string& text) {
  return common::replace_all(text, "{uid}", std::to_string(::geteuid()));
}

std::string as_in_own_home(std::string path) {
  static const RE2 any_home("^(/home/[^/]+|/root|/Users/[^/]+)(/|$)");
  if (!path.starts_with("/home/linuxbrew")) {
    RE2::Replace(&path, any_home, "~\\2");
  }
  return path;
}

common::ConfigTable required_table(const common::ConfigTable& parent, const std::string& key) {
  if (!parent.has(key)) {
    parent.fail(key, "the table [" + key + "] is missing", "add it");
  }
  return *parent.table(key);
}

}  // namespace

Places::Places(const std::filesystem::path& file) {
  const auto top = common::ConfigTable::load(file);
  top.allow_only({"paths", "rule", "format", "variables", "sites"});
  const auto paths = required_table(top, "paths");
  paths.allow_only({"logins", "data", "programs", "sockets", "root_only", "never"});
  for (const Holding holding :
       {Holding::logins, Holding::data, Holding::programs, Holding::sockets}) {
    for (const std::string& path : paths.texts(common::name_of(holding))) {
      if (!(path.starts_with("~/") || path.starts_with('/')) || path.ends_with('/') ||
          path.find("/../") != std::string::npos) {
        paths.fail(common::name_of(holding), common::shorten(path, 80) + " names no file",
                   "begin it with / or ~/, and end it with a file's name");
      }
      known[with_own_id(path)] = holding;
    }
  }
  root_only_ = paths.texts("root_only");
  never_ = paths.texts("never");
  for (const common::ConfigTable& rule : top.tables("rule")) {
    rule.allow_only({"holds", "paths"});
    rules_.emplace_back(rule.choice<Holding>("holds"), rule.texts("paths"));
  }
  for (const common::ConfigTable& format : top.tables("format")) {
    format.allow_only({"paths", "text", "line"});
    formats_.emplace_back(
        FileFormat{format.text("text"), format.optional_text("line").value_or("")},
        format.texts("paths"));
  }

  const auto variables = required_table(top, "variables");
  variables.allow_only(
      {"tokens", "reserved", "pointers", "secret", "harmless", "commands", "session"});
  tokens = variables.texts("tokens");
  commands = variables.texts("commands");
  uses_ = {{VariableUse::secret, tokens},
           {VariableUse::reserved, variables.texts("reserved")},
           {VariableUse::pointer, variables.texts("pointers")},
           {VariableUse::secret, variables.texts("secret")},
           {VariableUse::harmless, variables.texts("harmless")}};
  const auto values = required_table(variables, "session");
  for (const std::string& name : values.keys()) {
    session[name] = with_own_id(values.text(name));
  }

  const auto sites = required_table(top, "sites");
  sites.allow_only({"usual", "open_to_anyone", "endings"});
  usual_sites = sites.texts("usual");
  domains_open_to_anyone = sites.texts("open_to_anyone");
  name_endings = sites.texts("endings");
}

Holding Places::weigh(const std::string& path) const {
  const std::string usual = as_in_own_home(path);
  for (const std::string& spelling : {path, usual}) {
    if (const auto found = known.find(spelling); found != known.end()) {
      return found->second;
    }
  }
  const auto rule = std::ranges::find_if(
      rules_, [&](const auto& each) { return matches_any_pattern(each.second, usual); });
  return rule == rules_.end() ? Holding::data : rule->first;
}

FileFormat Places::format_of(const std::string& path) const {
  const auto format = std::ranges::find_if(
      formats_, [&](const auto& each) { return matches_any_pattern(each.second, path); });
  return format == formats_.end() ? FileFormat{.text = "#{canary}\n"} : format->first;
}

VariableUse Places::use_of(const std::string& variable) const {
  const auto use = std::ranges::find_if(
      uses_, [&](const auto& each) { return matches_any_pattern(each.second, variable); });
  return use == uses_.end() ? VariableUse::unknown : use->first;
}

bool Places::may_plant(const std::string& path) const { return !matches_any_pattern(never_, path); }

bool Places::is_within_reach(const std::string& path) const {
  return ::geteuid() == 0 || !known.contains(path) || !matches_any_pattern(root_only_, path);
}

Places::Words Places::known_below(const std::string& path) const {
  const std::string usual = as_in_own_home(path);
  Words below;
  for (const auto& [place, holding] : known) {
    if (common::is_at_or_below(place, usual)) {
      below.push_back(path + place.substr(usual.size()));
    }
  }
  return below;
}

const Places& places() {
  static const Places shipped(shipped_data("scenarios") / "places.toml");
  return shipped;
}

}  // namespace sandproof
