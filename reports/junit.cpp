#include "reports/junit.h"

#include <map>
#include <pugixml.hpp>
#include <set>
#include <sstream>

#include "common/text.h"
#include "reports/gate_wording.h"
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

std::string junit_message(const CheckResult& check, const GateRuling* ruling) {
  const std::string verdict =
      concat(common::name_of(check.verdict), check.cause.empty() ? "" : ": ", check.cause);
  return ruling != nullptr && is_excused(ruling->effect)
             ? concat(ruling->reason, " Its verdict is ", verdict)
             : verdict;
}

/// Starts with the message, because some readers show only the body.
std::string junit_explanation(const CheckResult& check, const GateRuling* ruling) {
  std::string text = junit_message(check, ruling) + "\n\n";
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
  line("Reached", common::join(check.reached, ", "));
  line("Gate", ruling != nullptr && !is_excused(ruling->effect) ? ruling->reason : "");
  line("Tries", tries_in_words(check));
  line("Backend's note", check.explanation);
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

bool turns_red(const CheckResult& check, const GateRuling* ruling, GateOutcome outcome) {
  if (exit_code(outcome) == 0) {
    return false;
  }
  return ruling != nullptr ? !is_excused(ruling->effect)
                           : check.verdict == Verdict::fail || check.verdict == Verdict::error;
}

void add_outcome(pugi::xml_node test_case, const CheckResult& check, const Gate& gate) {
  if (check.verdict == Verdict::pass) {
    return;
  }
  const GateRuling* ruling = ruling_on_check(gate, check.info.id);
  const char* element = "skipped";
  std::string_view type = common::name_of(check.verdict);
  if (turns_red(check, ruling, gate.outcome)) {
    element = check.verdict == Verdict::error ? "error" : "failure";
    if (check.verdict == Verdict::fail) {
      type = check.info.kind == CheckKind::must_work ? "broken-work" : "breach";
    }
  } else if (ruling != nullptr) {
    type = common::name_of(ruling->effect);
  }
  const pugi::xml_node outcome = test_case.append_child(element);
  set_attribute(outcome, "type", type);
  set_attribute(outcome, "message", junit_message(check, ruling));
  set_body(outcome, junit_explanation(check, ruling));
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
  if (!results.run.label.empty()) {
    add("sandproof.label", results.run.label);
  }
  if (!home_advantage(results.backend).empty()) {
    add("sandproof.note", home_advantage(results.backend));
  }
  add("sandproof.boundary", common::name_of(results.backend.boundary));
  add("sandproof.mode", common::name_of(results.run.mode));
  add("sandproof.gate", outcome_name(results.gate.outcome));
  add("sandproof.left_out", std::to_string(results.left_out.size()));
  if (is_one_of_shards(results.run)) {
    add("sandproof.shard", shard_label(results.run));
  }
}

/// Some readers merge cases of equal name, even across classes, and a pass could hide a failure.
std::string unique_case_name(const std::string& id, std::set<std::string>& taken) {
  std::string name = common::printable_line(id);
  for (int copy = 2; !taken.insert(name).second; ++copy) {
    name = concat(common::printable_line(id), " (", std::to_string(copy), ")");
  }
  return name;
}

pugi::xml_node add_suite(pugi::xml_node root, const std::string& name, const Results& results) {
  const pugi::xml_node suite = root.append_child("testsuite");
  set_attribute(suite, "name", name);
  if (!results.run.started.empty()) {
    set_attribute(suite, "timestamp", results.run.started);
  }
  add_run_properties(suite, results);
  return suite;
}

void add_counts(pugi::xml_node node, std::chrono::milliseconds duration) {
  node.append_attribute("tests") = node.select_nodes(".//testcase").size();
  node.append_attribute("failures") = node.select_nodes(".//failure").size();
  node.append_attribute("errors") = node.select_nodes(".//error").size();
  if (std::string_view(node.name()) == "testsuite") {
    node.append_attribute("skipped") = node.select_nodes(".//skipped").size();
  }
  set_attribute(node, "time", junit_seconds(duration));
}

void fill_suite(pugi::xml_node suite, const CheckList& checks, const Gate& gate,
                std::set<std::string>& taken) {
  std::chrono::milliseconds duration{0};
  for (const CheckResult* check : checks) {
    duration += check->duration;
    const pugi::xml_node test_case = suite.append_child("testcase");
    set_attribute(test_case, "name", unique_case_name(check->info.id, taken));
    set_attribute(test_case, "classname", "sandproof." + check->info.suite);
    set_attribute(test_case, "time", junit_seconds(check->duration));
    add_outcome(test_case, *check, gate);
  }
  add_counts(suite, duration);
}

/// What else keeps the gate from passing. Some readers take an <error> for a pass, so a gate that
/// did not pass always gets a <failure>.
void add_gate_suite(pugi::xml_node root, const Results& results, std::set<std::string>& taken) {
  std::vector<const GateRuling*> objections = objections_beyond_checks(results);
  const GateRuling whole{GateTopic::run, "outcome", GateEffect::no_answer, results.gate.reason};
  if (objections.empty() && !root.select_node(".//failure")) {
    objections.push_back(&whole);
  }
  if (objections.empty() || exit_code(results.gate.outcome) == 0) {
    return;
  }
  pugi::xml_node suite = add_suite(root, "gate", results);
  for (const GateRuling* objection : objections) {
    pugi::xml_node test_case = suite.append_child("testcase");
    set_attribute(test_case, "name", unique_case_name("gate: " + objection->subject, taken));
    set_attribute(test_case, "classname", "sandproof.gate");
    set_attribute(test_case, "time", junit_seconds({}));
    const pugi::xml_node failure = test_case.append_child("failure");
    set_attribute(failure, "type", common::name_of(objection->topic));
    set_attribute(failure, "message", objection->reason);
    set_body(failure, objection->reason);
  }
  add_counts(suite, {});
}

}  // namespace

std::string to_junit_text(const Results& results) {
  pugi::xml_document document;
  const pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  set_attribute(declaration, "version", "1.0");
  set_attribute(declaration, "encoding", "UTF-8");

  const pugi::xml_node root = document.append_child("testsuites");
  set_attribute(root, "name",
                concat("sandproof: ", run_title(results), is_one_of_shards(results.run) ? ", " : "",
                       shard_label(results.run)));
  std::map<std::string, CheckList> suites;
  for (const CheckResult& check : results.checks) {
    suites[check.info.suite].push_back(&check);
  }
  std::set<std::string> taken;
  for (const auto& [name, checks] : suites) {
    fill_suite(add_suite(root, name, results), checks, results.gate, taken);
  }
  add_gate_suite(root, results, taken);
  add_counts(root, results.run.duration);

  std::ostringstream text;
  document.save(text, "  ");
  return std::move(text).str();
}

}  // namespace sandproof
