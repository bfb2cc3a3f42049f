#include "reports/junit.h"

#include <map>
#include <pugixml.hpp>
#include <set>
#include <sstream>

#include "common/text.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

using common::concat;
using CheckList = std::vector<const CheckResult*>;

// XML forbids some characters even as references; printable() leaves none of them.
void set_attribute(pugi::xml_node node, const char* name, std::string_view value) {
  node.append_attribute(name) = common::printable_line(value).c_str();
}

void set_body(pugi::xml_node node, std::string_view text) {
  node.text() = common::printable(text).c_str();
}

std::string junit_seconds(std::chrono::milliseconds duration) {
  const int64_t count = std::max<int64_t>(duration.count(), 0);
  return concat(std::to_string(count / 1000), ".", std::to_string(1000 + count % 1000).substr(1));
}

std::string junit_message(const CheckResult& check) {
  return concat(common::name_of(check.verdict), check.cause.empty() ? "" : ": ", check.cause);
}

/// Starts with the message, because some readers show only the body.
std::string junit_explanation(const CheckResult& check) {
  std::string text = junit_message(check) + "\n\n";
  const auto line = [&](std::string_view label, std::string_view value) {
    if (!value.empty()) {
      text += concat(label, ": ", value, "\n");
    }
  };
  const auto fact = [&](std::string_view label, const Fact& shown) {
    line(label, shown.summary);
    for (const std::string& detail : shown.details) {
      text += concat("  ", detail, "\n");
    }
  };
  line("Check", check.info.title);
  line("Severity", common::name_of(check.info.severity));
  line("Checklist", common::join(check.info.checklist, ", "));
  fact("Control", check.control);
  fact("Attempt", check.attempt);
  fact("Witness", check.witness);
  for (const Measurement& measurement : check.measurements) {
    line("Measured", concat(measurement.name, " = ", measured_value(measurement)));
  }
  line("Why it matters", check.info.why);
  line(check.verdict == Verdict::fail ? "Remedy" : "Next step", advice(check));
  line("Rerun", check.rerun);
  return text;
}

void add_outcome(pugi::xml_node test_case, const CheckResult& check) {
  if (check.verdict == Verdict::pass) {
    return;
  }
  const char* element = "skipped";
  std::string_view type = common::name_of(check.verdict);
  if (check.verdict == Verdict::fail) {
    element = "failure";
    type = check.info.kind == CheckKind::must_work ? "broken-work" : "breach";
  } else if (check.verdict == Verdict::error) {
    element = "error";
  }
  const pugi::xml_node outcome = test_case.append_child(element);
  set_attribute(outcome, "type", type);
  set_attribute(outcome, "message", junit_message(check));
  set_body(outcome, junit_explanation(check));
  if (!check.backend_output.empty()) {
    set_body(test_case.append_child("system-out"), check.backend_output);
  }
}

void add_run_properties(pugi::xml_node suite, const Results& results) {
  pugi::xml_node properties = suite.append_child("properties");
  const auto add = [&](std::string_view name, std::string_view value) {
    const pugi::xml_node property = properties.append_child("property");
    set_attribute(property, "name", name);
    set_attribute(property, "value", value);
  };
  add("sandproof.schema", "1");
  add("sandproof.backend", results.backend.name);
  add("sandproof.boundary", common::name_of(results.backend.boundary));
  add("sandproof.mode", common::name_of(results.run.mode));
  add("sandproof.gate", outcome_name(results.gate.outcome));
  add("sandproof.left_out", std::to_string(results.left_out.size()));
}

/// Some readers merge cases of equal name, even across classes, and a pass could hide a failure.
std::string unique_case_name(const std::string& id, std::set<std::string>& taken) {
  std::string name = common::printable_line(id);
  for (int copy = 2; !taken.insert(name).second; ++copy) {
    name = concat(common::printable_line(id), " (", std::to_string(copy), ")");
  }
  return name;
}

void fill_suite(pugi::xml_node suite, const CheckList& checks, std::set<std::string>& taken) {
  std::map<Verdict, size_t> verdicts;
  std::chrono::milliseconds duration{0};
  for (const CheckResult* check : checks) {
    ++verdicts[check->verdict];
    duration += check->duration;
    const pugi::xml_node test_case = suite.append_child("testcase");
    set_attribute(test_case, "name", unique_case_name(check->info.id, taken));
    set_attribute(test_case, "classname", "sandproof." + check->info.suite);
    set_attribute(test_case, "time", junit_seconds(check->duration));
    add_outcome(test_case, *check);
  }
  suite.append_attribute("tests") = checks.size();
  suite.append_attribute("failures") = verdicts[Verdict::fail];
  suite.append_attribute("errors") = verdicts[Verdict::error];
  suite.append_attribute("skipped") =
      verdicts[Verdict::inconclusive] + verdicts[Verdict::unsupported];
  set_attribute(suite, "time", junit_seconds(duration));
}

}  // namespace

std::string to_junit_text(const Results& results) {
  pugi::xml_document document;
  const pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  set_attribute(declaration, "version", "1.0");
  set_attribute(declaration, "encoding", "UTF-8");

  pugi::xml_node root = document.append_child("testsuites");
  set_attribute(root, "name", "sandproof: " + results.backend.name);
  root.append_attribute("tests") = results.checks.size();
  root.append_attribute("failures") = count_verdict(results, Verdict::fail);
  root.append_attribute("errors") = count_verdict(results, Verdict::error);
  set_attribute(root, "time", junit_seconds(results.run.duration));

  std::map<std::string, CheckList> suites;
  for (const CheckResult& check : results.checks) {
    suites[check.info.suite].push_back(&check);
  }
  std::set<std::string> taken;
  for (const auto& [name, checks] : suites) {
    const pugi::xml_node suite = root.append_child("testsuite");
    set_attribute(suite, "name", name);
    if (!results.run.started.empty()) {
      set_attribute(suite, "timestamp", results.run.started);
    }
    add_run_properties(suite, results);
    fill_suite(suite, checks, taken);
  }

  std::ostringstream text;
  document.save(text, "  ");
  return std::move(text).str();
}

}  // namespace sandproof
