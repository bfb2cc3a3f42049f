#include "reports/metrics.h"

#include <algorithm>

#include "common/text.h"
#include "reports/calendar.h"
#include "reports/gate_wording.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

using common::concat;
using common::name_of;

std::string metric_label(std::string_view name, std::string_view value) {
  const std::string escaped = common::replace_all(
      common::replace_all(common::printable_line(value), "\\", "\\\\"), "\"", "\\\"");
  return concat(",", name, "=\"", escaped, "\"");
}

/// Gauges that all carry the backend's name, and the shard's if there is one.
class Exposition {
 public:
  explicit Exposition(const Results& results)
      : shared_labels_(metric_label("backend", results.backend.name).substr(1)) {
    if (!results.run.label.empty()) {
      shared_labels_ += metric_label("label", results.run.label);
    }
    if (is_one_of_shards(results.run)) {
      shared_labels_ += metric_label("shard", std::to_string(results.run.shard->index));
    }
  }

  void family(std::string_view name, std::string_view help) {
    family_ = concat("sandproof_", name);
    text_ += concat("# HELP ", family_, " ", help, "\n# TYPE ", family_, " gauge\n");
  }
  void sample(auto value, std::string_view labels = "") {
    text_ += concat(family_, "{", shared_labels_, labels, "} ",
                    measured_value({.value = static_cast<double>(value)}), "\n");
  }
  [[nodiscard]] std::string finish() const { return text_ + "# EOF\n"; }

 private:
  std::string shared_labels_;
  std::string family_;
  std::string text_;
};

void expose_run(Exposition& out, const Results& results) {
  const std::string_view note = home_advantage(results.backend);
  out.family("run_info", "What was tested, and how.");
  out.sample(1, concat(metric_label("backend_version", results.backend.version),
                       metric_label("boundary", name_of(results.backend.boundary)),
                       metric_label("mode", name_of(results.run.mode)),
                       metric_label("outcome", outcome_name(results.gate.outcome)),
                       note.empty() ? "" : metric_label("note", note)));
  out.family("gate_passed", "1 if the gate passed. A single shard never has 1.");
  out.sample(results.gate.outcome == GateOutcome::passed);
  if (const auto started = calendar::parse_time(results.run.started)) {
    out.family("run_timestamp_seconds", "When the run started.");
    out.sample(started->time_since_epoch().count());
  }
  out.family("run_duration_seconds", "How long the run took.");
  out.sample(std::chrono::duration<double>(results.run.duration).count());
  out.family("phase", "The highest rollout phase supported.");
  out.sample(results.readiness.technical.phase, metric_label("evidence", "technical"));
  out.sample(results.readiness.with_attestations.phase, metric_label("evidence", "attested"));
  if (results.readiness.streak) {
    out.family("streak_days", "Days of passing whole runs.");
    out.sample(results.readiness.streak->days);
  }
}

void expose_checks(Exposition& out, const Results& results) {
  out.family("checks", "Checks by verdict.");
  for (const std::string& name : common::all_names<Verdict>()) {
    out.sample(count_verdict(results, *common::parse_enum<Verdict>(name)),
               metric_label("verdict", name));
  }
  out.sample(results.left_out.size(), metric_label("verdict", "left-out"));
  out.family("flaky_checks", "Checks whose tries disagreed.");
  out.sample(std::ranges::count_if(results.checks, is_flaky));
  out.family("check_verdict", "1 for the verdict of each check that ran.");
  for (const CheckResult& check : results.checks) {
    out.sample(1,
               concat(metric_label("check", check.info.id), metric_label("suite", check.info.suite),
                      metric_label("severity", name_of(check.info.severity)),
                      metric_label("verdict", name_of(check.verdict))));
  }
  out.family("items", "Checklist items by status.");
  for (const std::string& name : common::all_names<ItemStatus>()) {
    out.sample(std::ranges::count(results.readiness.items, *common::parse_enum<ItemStatus>(name),
                                  &AssessedItem::status),
               metric_label("status", name));
  }
}

void expose_gate(Exposition& out, const Gate& gate) {
  out.family("rulings", "What stands against the gate, or was excused.");
  for (const std::string& name : common::all_names<GateEffect>()) {
    out.sample(std::ranges::count(gate.rulings, *common::parse_enum<GateEffect>(name),
                                  &GateRuling::effect),
               metric_label("effect", name));
  }
  const auto expiry = [&](const std::string& last_day, const std::string& labels) {
    if (const auto date = calendar::parse_date(last_day)) {
      out.sample(calendar::Time(*date + std::chrono::days(1)).time_since_epoch().count(), labels);
    }
  };
  out.family("waiver_expiry_timestamp_seconds", "When each waiver stops holding.");
  for (const Waiver& waiver : gate.waivers) {
    expiry(waiver.expires,
           metric_label("check", waiver.check) +
               (waiver.reached.empty() ? "" : metric_label("reached", waiver.reached)));
  }
  out.family("attestation_expiry_timestamp_seconds", "When each attestation stops holding.");
  for (const Attestation& attestation : gate.attestations) {
    expiry(attestation.expires, metric_label("item", attestation.item));
  }
}

}  // namespace

std::string to_metrics_text(const Results& results) {
  Exposition out(results);
  expose_run(out, results);
  expose_checks(out, results);
  expose_gate(out, results.gate);
  return out.finish();
}

}  // namespace sandproof
