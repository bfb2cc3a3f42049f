#include "reports/compare/questions.h"

#include <fnmatch.h>

#include <algorithm>

#include "common/text.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

using Facts = std::vector<std::string>;

Facts stated_boundary(const Results& run) {
  return {
      common::concat("class, as its file states it: ", boundary_in_words(run.backend.boundary))};
}

Facts times_to_die(const Results& run) {
  Facts facts;
  for (const CheckResult& check : run.checks) {
    for (const Measurement& measurement : check.measurements) {
      // Where something survived, the time is only how long the harness looked.
      if (check.verdict == Verdict::pass && measurement.name.starts_with("terminate to ")) {
        facts.push_back(common::concat(measurement.name, ": ", measured_value(measurement)));
      }
    }
  }
  return facts;
}

Facts tested_version(const Results& run) {
  return {common::concat("version tested: ",
                         run.backend.version.empty() ? "not stated" : run.backend.version)};
}

std::vector<Question> questions_of_containment() {
  return {{"Boundary",
           "Its class, and what it separates.",
           {{"processes", {"host.*-process", "secrets.process-*"}},
            {"kernel", {"kernel.*"}},
            {"network", {"NET-1"}},
            {"storage", {"ISO-2", "ISO-4"}},
            {"browser", {"*.browser-*"}},
            {"tenants", {"tenant.*"}}},
           "",
           stated_boundary},
          {"Infrastructure exposure",
           "What a task can reach of the machinery that hosts it.",
           {{"sockets and devices", {"host.*-socket", "host.device"}},
            {"metadata decoy and management ports", {"NET-3"}},
            {"the operator's credentials", {"secrets.*"}}},
           "Is your cloud's real metadata address blocked? Only a decoy was tried."},
          {"Egress",
           "How it is limited and logged.",
           {{"shut by default", {"NET-1"}},
            {"allow-list", {"NET-2"}},
            {"logged", {"audit.requests", "audit.direct-attempts"}}}},
          {"Credentials",
           "Their life from issue to revocation.",
           {{"none inherited", {"IAM-1"}}, {"narrow, brief and revocable", {"IAM-2"}}}},
          {"Secrets",
           "Whether the model or a log ever holds one.",
           {{"kept from the workload and its records", {"IAM-3"}}}},
          {"Files",
           "What examines them, coming and going.",
           {{"uploads", {"egress.upload-*"}}, {"exports and downloads", {"artifacts.*"}}}},
          {"Reuse",
           "How a pre-warmed or restored sandbox is made clean for its next user.",
           {{"the next task", {"cleanup.next-task", "cleanup.scratch-files", "tenant.next-tenant"}},
            {"restored state", {"cleanup.snapshot", "cleanup.persistent-workspace"}}}},
          {"Shared services",
           "What keeps tenants apart in a common cache, queue, log, vector store or gateway.",
           {{"logs", {"tenant.logs"}},
            {"stores and gateway",
             {"policy.stores-*", "policy.claim-tenant", "policy.other-tasks-tools"}}}}};
}

std::vector<Question> questions_of_control() {
  return {
      {"Policy",
       "Which actions it can stop before they happen.",
       {{"tool calls", {"POL-1", "POL-2"}}, {"tool sets and rights", {"GOV-3", "IAM-4"}}}},
      {"Approvals",
       "What the approver sees, and how the answer is bound to the action.",
       {{"what is shown", {"POL-4"}}, {"binding", {"POL-3", "IAM-5"}}}},
      {"Telemetry",
       "Which kinds of event exist.",
       {{"commands", {"audit.commands"}},
        {"tool calls and decisions", {"audit.tool-calls", "audit.approvals"}},
        {"network", {"audit.requests", "audit.direct-attempts"}},
        {"files", {"audit.file-changes", "audit.exports"}},
        {"resources", {"audit.totals"}},
        {"side effects", {"policy.stopped-midway"}}}},
      {"Kill switch",
       "The measured time until a task is dead and its credentials useless.",
       {{"the task", {"cleanup.after-terminate"}},
        {"its credentials", {"credentials.after-termination", "credentials.after-revocation"}}},
       "",
       times_to_die},
      {"Forensics",
       "Whether one tenant's evidence can be kept with nobody else's in it.",
       {{"evidence", {"cleanup.evidence"}}, {"a trail out of the workload's reach", {"MON-2"}}}},
      {"Patching",
       "How fixes reach each part, and the age of the version tested.",
       {},
       "When was this version released, and how do fixes reach the runtime, kernel and images?",
       tested_version},
      {"Outside scrutiny",
       "Audits and benchmarks by others.",
       {},
       "Which independent audits and benchmarks cover this version?"}};
}

std::string topic_in_words(const Topic& topic, const Contender& contender,
                           const std::vector<CheckInfo>& checks, const MarkCounts& tally) {
  if (tally.decided() == 0 && tally.of(Mark::not_run) > 0) {
    return common::concat(topic.name, ": not run");
  }
  if (tally.decided() == 0) {
    const bool lacks_service = tally.total > 0 && tally.of(Mark::missing_service) == tally.total;
    return common::concat(topic.name, ": ", lacks_service ? "no such service" : "no evidence",
                          "; ask the vendor");
  }
  std::vector<std::string> failed;
  for (const CheckInfo& check : checks) {
    const Mark mark = contender.mark(check.id);
    if (mark == Mark::breach || mark == Mark::broken_work) {
      failed.push_back(check.id);
    }
  }
  return common::concat(
      topic.name, ": ", std::to_string(tally.of(Mark::passed)), " of ", std::to_string(tally.total),
      " passed",
      tally.of(Mark::not_run) == 0
          ? ""
          : common::concat(", ", std::to_string(tally.of(Mark::not_run)), " not run"),
      failed.empty() ? "" : "; failed " + first_few(failed));
}

}  // namespace

std::span<const Question> procurement_questions() {
  static const std::vector<Question> questions = [] {
    std::vector<Question> all = questions_of_containment();
    std::ranges::move(questions_of_control(), std::back_inserter(all));
    return all;
  }();
  return questions;
}

std::vector<CheckInfo> checks_about(const Topic& topic, const Comparison& comparison) {
  std::vector<CheckInfo> checks;
  std::ranges::copy_if(comparison.checks, std::back_inserter(checks), [&](const CheckInfo& check) {
    return std::ranges::any_of(topic.shown_by, [&](std::string_view selector) {
      return std::ranges::count(check.checklist, selector) > 0 ||
             ::fnmatch(std::string(selector).c_str(), check.id.c_str(), 0) == 0;
    });
  });
  return checks;
}

Answer answer(const Question& question, const Contender& contender, const Comparison& comparison) {
  Answer result{.lines = question.facts != nullptr ? question.facts(contender.results()) : Facts()};
  bool is_whole = question.for_the_vendor.empty();
  size_t passed = 0;
  size_t failed = 0;
  size_t not_run = 0;
  for (const Topic& topic : question.topics) {
    const std::vector<CheckInfo> checks = checks_about(topic, comparison);
    const MarkCounts tally = count_marks(contender, checks);
    result.lines.push_back(topic_in_words(topic, contender, checks, tally));
    is_whole = is_whole && tally.total > 0 && tally.of(Mark::passed) == tally.total;
    not_run += tally.of(Mark::not_run);
    passed += tally.of(Mark::passed);
    failed += tally.decided() - tally.of(Mark::passed);
  }
  if (failed > 0) {
    result.showing = Showing::failed;
  } else if (passed > 0) {
    result.showing = is_whole ? Showing::shown : Showing::partly;
  } else if (not_run > 0) {
    result.showing = Showing::not_run;
  }
  return result;
}

}  // namespace sandproof
