#include "reports/sarif.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "reports/digest.h"
#include "reports/gate_wording.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

using common::concat;
using Sarif = nlohmann::ordered_json;

constexpr std::string_view kGateRule = "sandproof/gate";

/// GitHub takes no empty text, and at most 1,024 characters in a description.
Sarif sarif_text(std::string_view text, std::string_view otherwise) {
  constexpr size_t kLongest = 1000;
  return {{"text", common::shorten(common::printable(common::trim(text).empty() ? otherwise : text),
                                   kLongest)}};
}

/// In a message, brackets make links and braces make placeholders.
Sarif sarif_message(std::string_view text) {
  constexpr size_t kLongest = 2000;
  std::string escaped;
  for (const char letter : common::shorten(common::printable_line(text), kLongest)) {
    if (letter == '[' || letter == ']' || letter == '\\') {
      escaped += '\\';
    } else if (letter == '{' || letter == '}') {
      escaped += letter;
    }
    escaped += letter;
  }
  return {{"text", escaped}};
}

std::string uri_escaped(std::string_view path) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_~/";
  std::string uri;
  for (const char letter : path) {
    const bool stays =
        kPlain.find(letter) != std::string_view::npos && (letter != '/' || !uri.empty());
    uri += stays ? std::string(1, letter) : "%" + common::to_hex({&letter, 1});
  }
  return uri;
}

/// A result has no line of its own, so it stands at the top of the file that defines the sandbox.
Sarif sarif_location(const Results& results) {
  std::string file = results.backend.file;
  if (file.empty()) {
    const std::string& gate_file = results.gate.file;
    const bool is_below =
        !gate_file.empty() && !gate_file.starts_with('/') && !gate_file.starts_with("..");
    file = is_below ? gate_file : "sandproof/" + results.backend.name;
  }
  return {{"physicalLocation",
           {{"artifactLocation", {{"uri", uri_escaped(file)}}},
            {"region", {{"startLine", 1}, {"startColumn", 1}, {"endLine", 1}, {"endColumn", 2}}}}}};
}

std::string_view sarif_level(Severity severity) {
  constexpr auto kLevels = common::names("note", "warning", "error", "error");
  return kLevels.at(static_cast<size_t>(severity));
}

Sarif sarif_rule(const CheckInfo& info) {
  constexpr size_t kMostTags = 10;
  // The middle of the range that GitHub gives each of the same four names.
  constexpr auto kScores = common::names("2.0", "5.5", "8.0", "9.5");
  const bool is_security = info.kind == CheckKind::containment;
  std::vector<std::string> tags = {is_security ? "security" : "reliability"};
  for (const auto& names : {std::vector{info.suite}, info.checklist, info.owasp}) {
    for (const std::string& name : names) {
      const std::string tag = common::printable_line(name);
      if (tags.size() < kMostTags && std::ranges::count(tags, tag) == 0) {
        tags.push_back(tag);
      }
    }
  }
  Sarif properties = {{"tags", tags},
                      {"precision", info.grade == Grade::witnessed ? "very-high" : "high"}};
  if (is_security) {
    properties["security-severity"] = kScores.at(static_cast<size_t>(info.severity));
  }
  return {{"id", common::printable_line(info.id)},
          {"shortDescription", sarif_text(info.title, info.id)},
          {"fullDescription", sarif_text(info.why, info.id)},
          {"help", sarif_text(info.remedy, "See: sandproof explain " + info.id)},
          {"defaultConfiguration", {{"level", sarif_level(info.severity)}}},
          {"properties", properties}};
}

Sarif sarif_gate_rule() {
  return {{"id", kGateRule},
          {"shortDescription", {{"text", "The sandbox meets the gate"}}},
          {"fullDescription",
           {{"text", "A requirement is not met, a waiver has expired, or evidence is missing."}}},
          {"help", {{"text", "The section on the gate in report.html says what to mend."}}},
          {"defaultConfiguration", {{"level", "error"}}}};
}

Sarif sarif_result(const Results& results, std::string_view rule, std::string_view subject,
                   std::string_view level, std::string_view message) {
  constexpr size_t kHashLength = 16;
  const std::string identity =
      sha256::of_text(concat(run_title(results), "\n", rule, "\n", subject));
  return {{"ruleId", common::printable_line(rule)},
          {"level", level},
          {"message", sarif_message(message)},
          {"locations", Sarif::array({sarif_location(results)})},
          {"partialFingerprints",
           {{"primaryLocationLineHash", identity.substr(0, kHashLength) + ":1"}}}};
}

Sarif sarif_check_result(const Results& results, const CheckResult& check,
                         const GateRuling* ruling) {
  const bool excused = ruling != nullptr && is_excused(ruling->effect);
  const std::string message =
      concat(check.info.id, " on ", run_title(results), ": ", common::name_of(check.verdict), ": ",
             check.cause, ruling != nullptr ? concat(" (", ruling->reason, ")") : "",
             check.explanation.empty() ? "" : " The backend's note: ", check.explanation);
  return sarif_result(results, check.info.id, "",
                      excused ? "note" : sarif_level(check.info.severity), message);
}

/// One alert for one cause. Its rule is its worst check's, with its own words.
void add_sarif_finding(const Results& results, const Finding& finding, Sarif& rules, Sarif& found) {
  const CheckResult* worst =
      finding.checks.empty() ? nullptr : find_check(results, finding.checks[0]);
  CheckInfo info = worst != nullptr ? worst->info : CheckInfo();
  info.id = "finding/" + finding.id;
  info.title = finding.title;
  info.severity = finding.severity;
  info.remedy = finding.fix;
  rules.push_back(sarif_rule(info));

  const std::string_view excuse = excuse_for(finding, results.gate);
  Sarif result = sarif_result(
      results, info.id, "", excuse.empty() ? sarif_level(finding.severity) : "note",
      concat(
          finding.title, " on ", run_title(results),
          excuse.empty() ? "" : concat(" (", excuse, ")"), finding.option.empty() ? "" : ", by ",
          finding.option, ".",
          finding.reached.empty() ? "" : concat(" Reached: ", first_few(finding.reached, 6), "."),
          " It explains ", first_few(finding.checks, 6), ". Fix: ", finding.fix,
          " Rerun: ", finding.rerun));
  const auto printable = [](std::vector<std::string> names) {
    std::ranges::transform(names, names.begin(), common::printable_line);
    return names;
  };
  result["properties"] = {{"checks", printable(finding.checks)},
                          {"reached", printable(finding.reached)}};
  found.push_back(std::move(result));
}

/// An upload closes the alerts of its category that it lacks, so a part of a run gets its own.
std::string sarif_category(const Results& results) {
  constexpr size_t kHashLength = 8;
  std::string category = concat("sandproof/", uri_escaped(run_title(results)), "/");
  if (!results.left_out.empty()) {
    const std::string part = common::join(results.run.selection, " ") + shard_label(results.run);
    category += concat("part-", sha256::of_text(part).substr(0, kHashLength), "/");
  }
  return category;
}

}  // namespace

std::string to_sarif_text(const Results& results) {
  Sarif rules = Sarif::array();
  Sarif found = Sarif::array();
  Sarif notifications = Sarif::array();
  for (const Finding& finding : results.findings) {
    // GitHub ignores suppressions, so what is waived must be no result at all.
    if (excuse_for(finding, results.gate) != common::name_of(GateEffect::waived)) {
      add_sarif_finding(results, finding, rules, found);
    }
  }
  for (const CheckResult& check : results.checks) {
    rules.push_back(sarif_rule(check.info));
    const GateRuling* ruling = ruling_on_check(results.gate, check.info.id);
    if (ruling != nullptr && ruling->effect == GateEffect::waived) {
      notifications.push_back(
          {{"level", "note"},
           {"message", sarif_check_result(results, check, ruling).at("message")}});
    } else if (check.verdict == Verdict::fail || ruling != nullptr) {
      found.push_back(sarif_check_result(results, check, ruling));
    } else if (check.verdict != Verdict::pass) {
      notifications.push_back(
          {{"level", check.verdict == Verdict::unsupported ? "note" : "warning"},
           {"message", sarif_message(concat(check.info.id, ": ", common::name_of(check.verdict),
                                            ": ", check.cause))}});
    }
  }
  rules.push_back(sarif_gate_rule());
  for (const GateRuling* objection : objections_beyond_checks(results)) {
    found.push_back(sarif_result(results, kGateRule, objection->subject, "error",
                                 concat(objection->subject, ": ", objection->reason)));
  }
  const Sarif invocation = {{"executionSuccessful", results.gate.outcome != GateOutcome::no_answer},
                            {"exitCode", exit_code(results.gate.outcome)},
                            {"toolExecutionNotifications", notifications}};
  const Sarif driver = {{"name", "sandproof"},
                        {"version", common::printable_line(results.run.sandproof_version)},
                        {"rules", rules}};
  const Sarif run = {{"tool", {{"driver", driver}}},
                     {"automationDetails", {{"id", sarif_category(results)}}},
                     {"invocations", Sarif::array({invocation})},
                     {"results", found},
                     {"properties",
                      {{"backend", common::printable_line(results.backend.name)},
                       {"label", common::printable_line(results.run.label)},
                       {"note", home_advantage(results.backend)},
                       {"boundary", common::name_of(results.backend.boundary)},
                       {"mode", common::name_of(results.run.mode)},
                       {"gate", outcome_name(results.gate.outcome)},
                       {"leftOut", results.left_out.size()}}}};
  const Sarif log = {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                     {"version", "2.1.0"},
                     {"runs", Sarif::array({run})}};
  return log.dump(2) + "\n";
}

}  // namespace sandproof
