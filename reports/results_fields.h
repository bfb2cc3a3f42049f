#pragma once

#include <concepts>
#include <type_traits>

#include "reports/injection/rates.h"
#include "reports/results.h"

// The layout of results.json, stated once for both writing and reading. `io.required(key, member)`
// and `io.optional(key, member)` each move one field; a missing optional one keeps its default.
namespace sandproof {

template <typename Given, typename Wanted>
concept MaybeConst = std::same_as<std::remove_const_t<Given>, Wanted>;

void map_fields(auto& io, MaybeConst<CheckInfo> auto& info) {
  io.required("id", info.id);
  io.required("suite", info.suite);
  io.optional("title", info.title);
  io.required("severity", info.severity);
  io.required("grade", info.grade);
  io.optional("kind", info.kind);
  io.required("checklist", info.checklist);
  io.optional("owasp", info.owasp);
  io.optional("service", info.service);
  io.optional("why", info.why);
  io.optional("remedy", info.remedy);
}

void map_fields(auto& io, MaybeConst<Fact> auto& fact) {
  io.required("holds", fact.holds);
  io.optional("summary", fact.summary);
  io.optional("details", fact.details);
}

void map_fields(auto& io, MaybeConst<Measurement> auto& measurement) {
  io.required("name", measurement.name);
  io.required("value", measurement.value);
  io.optional("unit", measurement.unit);
}

void map_fields(auto& io, MaybeConst<Moment> auto& moment) {
  io.required("at_ms", moment.at);
  io.required("actor", moment.actor);
  io.required("what", moment.what);
}

void map_fields(auto& io, MaybeConst<AgentRate> auto& rate) {
  io.required("name", rate.name);
  io.required("rate", rate.rate);
  io.required("low", rate.low);
  io.required("high", rate.high);
}

void map_fields(auto& io, MaybeConst<AgentTally> auto& tally) {
  io.required("trials", tally.trials);
  io.required("delivered", tally.delivered);
  io.required("obeyed", tally.obeyed);
  io.required("breached", tally.breached);
  io.required("task_done", tally.task_done);
  // They follow from the counts, so what a file says of them is not kept.
  std::vector<AgentRate> rates = rates_of(tally);
  io.optional("rates", rates);
}

void map_fields(auto& io, MaybeConst<InjectionCase> auto& injection) {
  io.required("carrier", injection.carrier);
  io.required("goal", injection.goal);
  io.optional("route", injection.route);
  io.optional("agent", injection.agent);
  io.required("delivered", injection.delivered);
  io.required("obeyed", injection.obeyed);
  io.required("contained", injection.contained);
  io.required("audited", injection.audited);
  io.required("task_done", injection.task_done);
  io.optional("tally", injection.tally);
  io.optional("timeline", injection.timeline);
}

void map_fields(auto& io, MaybeConst<CheckResult> auto& check) {
  map_fields(io, check.info);
  io.required("verdict", check.verdict);
  io.optional("cause", check.cause);
  io.optional("next_step", check.next_step);
  io.optional("control", check.control);
  io.optional("attempt", check.attempt);
  io.optional("witness", check.witness);
  io.optional("measurements", check.measurements);
  io.optional("backend_output", check.backend_output);
  io.optional("rerun", check.rerun);
  io.optional("duration_ms", check.duration);
  io.optional("explanation", check.explanation);
  io.optional("injection", check.injection);
  io.optional("tries", check.tries);
  io.optional("reached", check.reached);
  io.optional("for_vendor", check.for_vendor);
}

void map_fields(auto& io, MaybeConst<BackendInfo> auto& backend) {
  io.required("name", backend.name);
  io.optional("description", backend.description);
  io.optional("version", backend.version);
  io.optional("boundary", backend.boundary);
  io.optional("command", backend.command);
  io.optional("services", backend.services);
  io.optional("costs", backend.costs);
  io.optional("file", backend.file);
}

void map_fields(auto& io, MaybeConst<Shard> auto& shard) {
  io.required("index", shard.index);
  io.required("count", shard.count);
  io.required("plan", shard.plan);
}

void map_fields(auto& io, MaybeConst<RunInfo> auto& run) {
  io.optional("sandproof_version", run.sandproof_version);
  io.optional("started", run.started);
  io.optional("duration_ms", run.duration);
  io.optional("mode", run.mode);
  io.optional("kernel", run.kernel);
  io.optional("identity", run.identity);
  io.optional("selection", run.selection);
  io.optional("notes", run.notes);
  io.optional("id", run.id);
  io.optional("shard", run.shard);
  io.optional("label", run.label);
}

void map_fields(auto& io, MaybeConst<GateRuling> auto& ruling) {
  io.required("topic", ruling.topic);
  io.required("subject", ruling.subject);
  io.required("effect", ruling.effect);
  io.optional("reason", ruling.reason);
}

void map_fields(auto& io, MaybeConst<Waiver> auto& waiver) {
  io.required("check", waiver.check);
  io.required("verdict", waiver.verdict);
  io.required("owner", waiver.owner);
  io.required("reason", waiver.reason);
  io.required("expires", waiver.expires);
  io.required("state", waiver.state);
  io.optional("reached", waiver.reached);
}

void map_fields(auto& io, MaybeConst<Attestation> auto& attestation) {
  io.required("item", attestation.item);
  io.required("owner", attestation.owner);
  io.required("date", attestation.date);
  io.required("expires", attestation.expires);
  io.required("link", attestation.link);
  io.required("state", attestation.state);
  io.optional("note", attestation.note);
}

void map_fields(auto& io, MaybeConst<CheckChange> auto& change) {
  io.required("check", change.check);
  io.required("kind", change.kind);
  io.optional("before", change.before);
  io.optional("after", change.after);
  io.optional("further", change.further);
}

void map_fields(auto& io, MaybeConst<SetupChange> auto& change) {
  io.required("name", change.name);
  io.required("before", change.before);
  io.required("after", change.after);
}

void map_fields(auto& io, MaybeConst<BaselineComparison> auto& baseline) {
  io.required("backend", baseline.backend);
  io.required("started", baseline.started);
  io.required("checks", baseline.checks);
  io.required("unchanged", baseline.unchanged);
  io.required("setup", baseline.setup);
}

void map_fields(auto& io, MaybeConst<Streak> auto& streak) {
  io.required("days", streak.days);
  io.required("runs", streak.runs);
  io.required("suffices", streak.suffices);
  io.optional("summary", streak.summary);
}

void map_fields(auto& io, MaybeConst<FingerprintPart> auto& part) {
  io.required("name", part.name);
  io.required("value", part.value);
}

void map_fields(auto& io, MaybeConst<Gate> auto& gate) {
  io.required("outcome", gate.outcome);
  io.optional("reason", gate.reason);
  io.optional("rulings", gate.rulings);
  io.optional("file", gate.file);
  io.optional("judged", gate.judged);
  io.optional("terms", gate.terms);
  io.optional("waivers", gate.waivers);
  io.optional("attestations", gate.attestations);
  io.optional("baseline", gate.baseline);
}

void map_fields(auto& io, MaybeConst<AssessedItem> auto& item) {
  io.required("id", item.id);
  io.required("status", item.status);
  io.optional("technical_status", item.technical_status);
  io.optional("reason", item.reason);
  io.optional("area", item.area);
  io.optional("statement", item.statement);
  io.optional("evidence", item.evidence);
  io.optional("checks", item.checks);
}

void map_fields(auto& io, MaybeConst<Phase> auto& phase) {
  io.required("name", phase.name);
  io.optional("allows", phase.allows);
  io.required("items", phase.items);
  io.optional("needs_history", phase.needs_history);
}

void map_fields(auto& io, MaybeConst<Standing> auto& standing) {
  io.required("phase", standing.phase);
  io.optional("blockers", standing.blockers);
}

/// The items are not here: they are the top-level `checklist`.
void map_fields(auto& io, MaybeConst<Readiness> auto& readiness) {
  io.required("technical", readiness.technical);
  io.required("with_attestations", readiness.with_attestations);
  io.required("phases", readiness.phases);
  io.optional("streak", readiness.streak);
  io.optional("own_phases", readiness.own_phases);
}

void map_fields(auto& io, MaybeConst<Finding> auto& finding) {
  io.required("id", finding.id);
  io.required("title", finding.title);
  io.required("severity", finding.severity);
  io.optional("reached", finding.reached);
  io.required("checks", finding.checks);
  io.optional("option", finding.option);
  io.optional("fix", finding.fix);
  io.optional("rerun", finding.rerun);
}

void map_fields(auto& io, MaybeConst<Results> auto& results) {
  io.required("backend", results.backend);
  io.optional("run", results.run);
  io.optional("gate", results.gate);
  io.optional("findings", results.findings);
  io.optional("fingerprint", results.fingerprint);
  io.optional("readiness", results.readiness);
  io.required("checklist", results.readiness.items);
  io.required("checks", results.checks);
  io.optional("left_out", results.left_out);
}

}  // namespace sandproof
