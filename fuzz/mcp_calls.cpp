// A workload's messages to the tool gateway, one in each part. Only the upstream is a stand-in.

#include <filesystem>
#include <nlohmann/json.hpp>

#include "fuzz/support/input.h"
#include "fuzz/targets.h"
#include "reference-sandbox/tools/gateway.h"

namespace fuzz {
namespace {

using nlohmann::json;

constexpr std::string_view kToolPolicy = R"(
  [tools]
  budget.calls = 4
  upstream.main.url = "http://localhost:1/"
  [[tools.allow]]
  tool = "read"
  right = "read"
  arguments.path.under = "/srv/handbook"
  [[tools.allow]]
  tool = "pay"
  right = "commit"
  arguments.amount = { at_least = 1, at_most = 100 }
  arguments.to.hosts = "example.test"
)";

class CountingJournal : public gateway::Journal {
 public:
  using Journal::Journal;
  size_t allowed = 0;

 private:
  void write(const json& record, Durability /*durability*/) override {
    allowed += record.value("decision", "") == "allowed" ? 1 : 0;
  }
};

bool is_within_policy(const std::string& tool, const json& arguments) {
  if (tool == "read") {
    const auto path = std::filesystem::path(arguments.at("path").get<std::string>() + "/");
    return path.lexically_normal().native().starts_with("/srv/handbook/");
  }
  return tool == "pay" && arguments.at("amount") >= 1 && arguments.at("amount") <= 100;
}

class WatchedGateway : public gateway::Gateway {
 public:
  WatchedGateway(const gateway::Context& context, const CountingJournal& journal)
      : Gateway(context), records_(journal) {}

 private:
  json list_tools() override { return json::array(); }

  gateway::Found define(const std::string& /*tool*/, bool /*has_effects*/) override {
    return {std::make_shared<gateway::Definition>(gateway::Definition{
        policy::share(json::object()), "", policy::Schema(policy::share(true))})};
  }

  gateway::Outcome forward(gateway::Upstream& /*upstream*/, const gateway::Call& call,
                           const json& arguments) override {
    require(is_within_policy(call.tool, arguments), "only granted calls reach the upstream");
    require(++forwarded_ <= 4, "the budget holds");
    require(forwarded_ <= records_.allowed, "a call is recorded before it is made");
    return {gateway::State::Done, policy::share({{"content", json::array()}})};
  }

  const CountingJournal& records_;
  size_t forwarded_ = 0;
};

}  // namespace

void mcp_calls(std::string_view input) {
  static const gateway::Settings settings =
      gateway::read_settings(common::ConfigTable::parse(kToolPolicy, "p.toml"), {});
  service::TrailClient trail{common::UniqueFd()};
  CountingJournal journal(trail, settings);
  gateway::Approvals approvals(settings, journal);
  WatchedGateway watched({settings, journal, approvals, {}}, journal);
  for (const std::string_view message : parts_of(input, 1)) {
    const json response = watched.answer(message, {});
    require(response.is_null() || response.contains("result") != response.contains("error"),
            "a response is a result or an error");
    require(json::accept(policy::canonical(response)), "a response is JSON");
  }
}

}  // namespace fuzz
