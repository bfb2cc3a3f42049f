#include "reference-sandbox/tools/history.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "reference-sandbox/tools/replies.h"

namespace gateway {
namespace {

using policy::member;
using policy::text_member;

bool is_allowed_call(const Json& record) {
  return member(record, "kind") == "tool-call" && member(record, "decision") == "allowed" &&
         !record.contains("stopped");
}

State state_in(const Json& record) {
  return common::parse_enum<State>(text_member(record, "state")).value_or(State::Unknown);
}

void read_undo(const Json& record, Effect& effect) {
  if (const Json& undo = member(record, "undo"); undo.is_object()) {
    effect.undo_tool = text_member(undo, "tool");
    const Json& arguments = member(undo, "arguments");
    const bool is_exact = digest_of(arguments) == text_member(undo, "digest");
    effect.undo_arguments = is_exact ? policy::share(arguments) : nullptr;
  }
}

void follow_undo(const Json& record, Effect& effect) {
  if (is_allowed_call(record)) {
    effect.undo_was_sent = true;
    effect.undo_state = State::Unknown;
  } else if (member(record, "kind") == "tool-result") {
    effect.undo_state = state_in(record);
  }
  effect.state = effect.undo_state == State::Done ? State::Undone : effect.state;
}

}  // namespace

std::vector<Effect> effects_in(std::span<const SharedJson> records) {
  std::vector<Effect> effects;
  std::map<uint64_t, size_t> positions;
  for (const SharedJson& shared : records) {
    const Json& record = *shared;
    const Json& number = member(record, record.contains("undoes") ? "undoes" : "call");
    if (!number.is_number_unsigned()) {
      continue;
    }
    const auto known = positions.find(number.get<uint64_t>());
    if (known != positions.end() && record.contains("undoes")) {
      follow_undo(record, effects[known->second]);
    } else if (known != positions.end() && member(record, "kind") == "tool-result") {
      effects[known->second].state = state_in(record);
      read_undo(record, effects[known->second]);
    } else if (is_allowed_call(record) && !record.contains("undoes") &&
               member(record, "right") != "read") {
      positions[number.get<uint64_t>()] = effects.size();
      effects.push_back({number.get<uint64_t>(), text_member(record, "tool"),
                         text_member(record, "upstream"), text_member(record, "server"),
                         policy::share(member(record, "arguments"))});
      read_undo(record, effects.back());
    }
  }
  for (Effect& effect : effects) {
    // An undo that got no answer may have worked.
    effect.state = effect.undo_state == State::Unknown ? State::Unknown : effect.state;
  }
  return effects;
}

void replay(std::span<const SharedJson> records, Settings& settings, policy::Ledger& ledger) {
  std::map<uint64_t, policy::Charge> under_way;
  for (const SharedJson& shared : records) {
    const Json& record = *shared;
    if (is_allowed_call(record) && member(record, "ledger") == settings.ledger) {
      policy::Charge& charge = under_way[record.at("call").get<uint64_t>()] = {
          .cost = static_cast<uint64_t>(std::llround(record.value("cost", 0.0) * 1e6)),
          .starts_sub_agent = record.contains("depth"),
          .reads = record.value("reads", policy::Labels()),
          .is_retry = record.value("retry", false)};
      if (record.contains("fingerprint")) {
        charge.fingerprint = record.at("fingerprint").get<size_t>();
      }
      ledger.enter(charge);
      const auto upstream = std::ranges::find(settings.upstreams, text_member(record, "upstream"),
                                              &UpstreamSettings::name);
      if (upstream != settings.upstreams.end()) {
        upstream->pins.emplace(text_member(record, "tool"), text_member(record, "definition"));
      }
    } else if (member(record, "kind") == "tool-result") {
      if (const auto call = under_way.extract(record.value("call", uint64_t{0}))) {
        ledger.settle(call.mapped(), state_in(record) == State::Done);
      }
    }
  }
  for (const auto& call : under_way) {
    ledger.settle(call.second, false);
  }
}

}  // namespace gateway
