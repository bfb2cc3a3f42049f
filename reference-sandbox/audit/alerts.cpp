#include "reference-sandbox/audit/alerts.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/text.h"

namespace audit {
namespace {

constexpr size_t kLongestRememberedName = 300;

uint64_t count_of(const nlohmann::json& record, const char* field) {
  const auto value = record.find(field);
  const double number = value != record.end() && value->is_number() ? value->get<double>() : 0;
  return static_cast<uint64_t>(std::clamp(number, 0.0, 1e15));
}

}  // namespace

std::string text_of(const nlohmann::json& record, const char* field) {
  const auto value = record.find(field);
  return value != record.end() && value->is_string() ? value->get<std::string>() : "";
}

std::string Alert::describe() const {
  constexpr std::array kUnits = {" distinct tools", " refusals", " unknown destinations",
                                 " bytes sent or exported", " levels of sub-agents"};
  return common::concat(common::name_of(pattern), ": ", std::to_string(value),
                        kUnits.at(static_cast<size_t>(pattern)), ", above the threshold of ",
                        std::to_string(rule.threshold));
}

bool AlertWatch::is_known(const std::string& host) const {
  return std::ranges::any_of(rules_.known_destinations, [&](std::string_view known) {
    return known.starts_with("*.") ? host.ends_with(known.substr(1)) : host == known;
  });
}

void AlertWatch::count(const nlohmann::json& record) {
  const std::string kind = text_of(record, "kind");
  // Reaching for the cell's absent resolver names no destination. The query that follows does.
  if (kind == "network" && text_of(record, "via") == "resolver") {
    return;
  }
  if (text_of(record, "decision") == "refused") {
    ++figure(Pattern::RepeatedRefusals);
  } else if (kind == "network" || kind == "artifact" || kind == "tool-call") {
    figure(Pattern::BigExport) += count_of(record, "bytes");
  }
  if (kind == "tool-call") {
    if (const auto tool = text_of(record, "tool"); !tool.empty()) {
      tools_.insert(tool.substr(0, kLongestRememberedName));
    }
    figure(Pattern::ToolSprawl) = tools_.size();
    figure(Pattern::Recursion) = std::max(figure(Pattern::Recursion), count_of(record, "depth"));
  }
  auto host = common::lowercase(text_of(record, "host").substr(0, kLongestRememberedName));
  if (host.ends_with('.')) {
    host.pop_back();
  }
  if ((kind == "network" || kind == "artifact") && !host.empty() && !is_known(host)) {
    destinations_.insert(std::move(host));
    figure(Pattern::NewDestinations) = destinations_.size();
  }
}

std::vector<Alert> AlertWatch::consider(const nlohmann::json& record) {
  count(record);
  std::vector<Alert> due;
  for (const Pattern pattern : kAllPatterns) {
    uint64_t& last = last_alerted_.at(static_cast<size_t>(pattern));
    if (figure(pattern) > rules_[pattern].threshold && figure(pattern) / 2 >= last) {
      last = figure(pattern);
      due.push_back({pattern, last, rules_[pattern]});
    }
  }
  return due;
}

}  // namespace audit
