#include "reference-sandbox/policy/rule_index.h"

#include <re2/set.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace policy {
namespace {

bool lists_texts(const Condition& condition) {
  return condition.one_of && std::ranges::all_of(*condition.one_of, &Json::is_string);
}

}  // namespace

struct RuleIndex::PatternSet {
  RE2::Set set{RE2::Options(RE2::Quiet), RE2::ANCHOR_BOTH};
};

void RuleIndex::add(size_t position, const std::vector<Condition>& conditions) {
  all_.push_back(position);
  const auto key = std::ranges::find_if(conditions, [](const Condition& each) {
    return lists_texts(each) || !each.hosts.empty() || each.matches;
  });
  if (key == conditions.end()) {
    unfiled_.push_back(position);
    return;
  }
  ByArgument& filed = by_argument_[key->argument];
  filed.all.push_back(position);
  if (lists_texts(*key)) {
    for (const Json& text : *key->one_of) {
      filed.by_text[text.get<std::string>()].push_back(position);
    }
  } else if (!key->hosts.empty()) {
    for (const std::string& host : key->hosts) {
      filed.by_host[host].push_back(position);
    }
  } else {
    filed.patterns.emplace_back(key->matches->pattern(), position);
  }
}

void RuleIndex::finish() {
  for (auto& entry : by_argument_) {
    ByArgument& filed = entry.second;
    if (filed.patterns.empty()) {
      continue;
    }
    const auto patterns = std::make_shared<PatternSet>();
    const bool has_all = std::ranges::all_of(filed.patterns, [&](const auto& pattern) {
      return patterns->set.Add(pattern.first, nullptr) >= 0;
    });
    filed.pattern_set = has_all && patterns->set.Compile() ? patterns : nullptr;
  }
}

bool RuleIndex::ByArgument::look_up(const std::string& text, std::vector<size_t>& found) const {
  const auto take = [&found](const Files& files, const std::string& key) {
    if (const auto file = files.find(key); file != files.end()) {
      found.insert(found.end(), file->second.begin(), file->second.end());
    }
  };
  take(by_text, text);
  if (!by_host.empty()) {
    constexpr size_t kLongestHost = 253;
    const auto host = host_of(text);
    if (!host || host->size() > kLongestHost) {
      return false;
    }
    take(by_host, *host);
    for (size_t dot = 0; (dot = host->find('.', dot + 1)) != std::string::npos;) {
      take(by_host, "*" + host->substr(dot));
    }
  }
  if (patterns.empty()) {
    return true;
  }
  std::vector<int> matched;
  RE2::Set::ErrorInfo error{RE2::Set::kNoError};
  if (!pattern_set || text.find('\n') != std::string::npos ||
      (!pattern_set->set.Match(text, &matched, &error) && error.kind != RE2::Set::kNoError)) {
    return false;
  }
  for (const int index : matched) {
    found.push_back(patterns.at(index).second);
  }
  return true;
}

std::vector<size_t> RuleIndex::candidates(const Json& arguments) const {
  std::vector<size_t> found = unfiled_;
  for (const auto& [argument, filed] : by_argument_) {
    const Json& value = member(arguments, argument);
    if (!value.is_string() || !filed.look_up(value.get_ref<const std::string&>(), found)) {
      found.insert(found.end(), filed.all.begin(), filed.all.end());
    }
  }
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

}  // namespace policy
