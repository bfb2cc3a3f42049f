#include "reference-sandbox/artifacts/findings.h"

#include <re2/re2.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/text.h"

namespace artifacts {
namespace {

constexpr int kReportVersion = 1;

std::string tamed(const std::string& text) {
  return common::shorten(common::printable_line(text), 200);
}

}  // namespace

std::string Finding::describe() const {
  return common::concat(common::name_of(concern), ": ", detail, member.empty() ? "" : " in ",
                        member);
}

std::string to_json(const Report& report) {
  auto findings = nlohmann::json::array();
  for (const Finding& finding : report.findings) {
    findings.push_back({{"concern", common::name_of(finding.concern)},
                        {"member", tamed(finding.member)},
                        {"detail", tamed(finding.detail)}});
  }
  return nlohmann::json{{"version", kReportVersion}, {"type", report.type}, {"findings", findings}}
      .dump();
}

std::optional<Report> parse_report(std::string_view text) try {
  constexpr std::ptrdiff_t kMostBrackets = 8192;
  if (std::ranges::count(text, '[') + std::ranges::count(text, '{') > kMostBrackets) {
    return std::nullopt;
  }
  const auto answer = nlohmann::json::parse(text);
  const auto& findings = answer.at("findings");
  Report report{.type = answer.at("type").get<std::string>()};
  if (answer.at("version") != kReportVersion || !findings.is_array() ||
      findings.size() > enum_names(Concern{}).size() ||
      !RE2::FullMatch(report.type, R"([a-z]{1,20}/[\w.+-]{1,100})")) {
    return std::nullopt;
  }
  for (const auto& finding : findings) {
    const auto concern = common::parse_enum<Concern>(finding.at("concern").get<std::string>());
    if (!concern) {
      return std::nullopt;
    }
    report.findings.push_back({*concern, tamed(finding.at("member").get<std::string>()),
                               tamed(finding.at("detail").get<std::string>())});
  }
  return report;
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

}  // namespace artifacts
