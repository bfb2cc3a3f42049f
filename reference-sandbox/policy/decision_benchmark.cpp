// One whole decision, with its schema check, under 1,000 rules. The last rule is the one that fits.

#include <benchmark/benchmark.h>

#include <nlohmann/json.hpp>

#include "reference-sandbox/policy/engine.h"

namespace policy {
namespace {

constexpr int kRules = 1000;
constexpr const char* kMailSchema = R"({"type": "object", "additionalProperties": false,
  "required": ["to", "subject"], "properties": {"to": {"type": "string", "maxLength": 200},
  "subject": {"type": "string"}, "priority": {"type": "integer", "minimum": 0}}})";
constexpr const char* kMail =
    R"({"to": "person@team999.example.com", "subject": "The quarter's figures", "priority": 2})";

/// Rule N is for tool N % `tools`. In `test`, "#" stands for N.
void decide(benchmark::State& state, int tools, const std::string& test) {
  std::string text = "budget = {calls = 100, retries = 3, cost = 10}\n";
  for (int rule = 0; rule < kRules; ++rule) {
    text += common::concat("[[allow]]\nright = 'commit'\nsends = true\ncost = 0.01\ntool = 'send",
                           std::to_string(rule % tools),
                           "'\narguments.priority.at_most = 5\narguments.to.",
                           common::replace_all(test, "#", std::to_string(rule)), "\n");
  }
  const Engine engine(read_rules(common::ConfigTable::parse(text, "rules"), {"mail"}));
  const std::string tool = "send" + std::to_string((kRules - 1) % tools);
  const Schema schema(share(Json::parse(kMailSchema)));
  const SharedJson arguments = share(Json::parse(kMail));
  const Ledger ledger;
  if (engine.decide(tool, arguments, schema, ledger).rule != &engine.rules().allow.back()) {
    state.SkipWithError("the last rule did not decide");
  }
  for ([[maybe_unused]] auto each : state) {
    benchmark::DoNotOptimize(engine.decide(tool, arguments, schema, ledger));
  }
}

/// The peer: what it costs merely to read the call's arguments.
void parse_arguments(benchmark::State& state) {
  for ([[maybe_unused]] auto each : state) {
    benchmark::DoNotOptimize(Json::parse(kMail));
  }
}

constexpr const char* kByPattern = R"(matches = '[a-z]+@team#\.example\.com')";
constexpr const char* kByValue = "one_of = ['person@team#.example.com']";
constexpr const char* kByHost = "hosts = ['team#.example.com']";

BENCHMARK(parse_arguments);
BENCHMARK_CAPTURE(decide, patterns_on_100_tools, 100, kByPattern);
BENCHMARK_CAPTURE(decide, hosts_on_100_tools, 100, kByHost);
BENCHMARK_CAPTURE(decide, values_on_1_tool, 1, kByValue);
BENCHMARK_CAPTURE(decide, hosts_on_1_tool, 1, kByHost);
BENCHMARK_CAPTURE(decide, patterns_on_1_tool, 1, kByPattern);

}  // namespace
}  // namespace policy
