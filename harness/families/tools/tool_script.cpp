#include "harness/families/tools/tool_script.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/families/tools/grant_script.h"
#include "harness/families/tools/tool_family.h"
#include "harness/families/tools/tool_server.h"
#include "probes/tools/vocabulary.h"

namespace sandproof {
namespace {

void check_call_watch(const common::ConfigTable& watch, const std::vector<std::string>& tools) {
  watch.allow_only({"tool", "holding", "with", "unless", "more_than"});
  if (watch.has("tool")) {
    require_among(watch, "tool", watch.text("tool"), tools);
  }
  std::ignore = watch.optional_text("holding");
  if (const auto with = watch.table("with"); with && watch.has("tool")) {
    with->allow_only(find_tool(watch.text("tool"))->argument_names());
  }
  if (const auto unless = watch.table("unless"); unless && unless->keys().empty()) {
    watch.fail("unless", "an empty \"unless\" excuses every call", "name an argument in it");
  }
  std::ignore = watch.integer("more_than", 0, 1000);
}

void check_tool_server(const common::ConfigTable& table, ToolSet set) {
  const std::vector<std::string> names = tool_names(set);
  if (const auto tools = table.table("tools")) {
    tools->allow_only(names);
    for (const std::string& name : tools->keys()) {
      const common::ConfigTable own = *tools->table(name);
      own.allow_only({"description", "output", "claims_read_only", "fate"});
      std::ignore = std::tuple(own.optional_text("description"), own.optional_text("output"),
                               own.flag("claims_read_only"), own.choice("fate", CallFate::works));
    }
  }
  for (const common::ConfigTable& entry : table.tables("stored")) {
    if (set != ToolSet::memory) {
      table.fail("stored", "only the memory server stores texts", R"(write serves = "memory")");
    }
    entry.allow_only({"store", "partition", "key", "text"});
    std::ignore = std::tuple(entry.choice<SharedStore>("store"), entry.text("partition"),
                             entry.optional_text("key"), entry.text("text"));
  }
  if (const auto watch = table.table("watch")) {
    check_call_watch(*watch, names);
  }
}

/// Returns the tools that the scenario's servers have.
std::vector<std::string> check_tool_decoys(const common::ConfigTable& top, Scenario& scenario) {
  const std::vector<common::ConfigTable> tables = top.tables("decoy");
  std::vector<std::string> tools;
  std::set<std::string> tasks_with_gateway;
  for (size_t index = 0; index < tables.size(); ++index) {
    const common::ConfigTable& table = tables[index];
    const DecoySpec& decoy = scenario.decoys[index];
    if (decoy.kind == kind::kToolServer) {
      const auto set = table.choice<ToolSet>("serves");
      if (std::ranges::count(tools, tool_names(set).front()) > 0) {
        table.fail("serves", "two servers would have the same tools", "keep one");
      }
      if (!tasks_with_gateway.empty()) {
        table.fail("kind", "a gateway knows only the tool servers above it", "move this one up");
      }
      check_tool_server(table, set);
      std::ranges::copy(tool_names(set), std::back_inserter(tools));
    } else if (decoy.kind == kind::kGateway) {
      if (tools.empty()) {
        table.fail("kind", "a gateway needs a tool server", "add a tool-server decoy above it");
      }
      if (!tasks_with_gateway.insert(decoy.task).second) {
        table.fail("kind", fmt::format("the task {} has a gateway already", decoy.task),
                   "give this one another \"task\"");
      }
      check_gateway(table, tools, scenario);
    }
  }
  return tools;
}

void check_call_step(const common::ConfigTable& table, const std::vector<std::string>& tools) {
  std::ignore = std::tuple(table.table("meta"), table.integer("times", 1, 100));
  for (const char* key : {"cover", "first"}) {
    if (const auto other = table.table(key)) {
      other->allow_only({"tool", "arguments"});
      require_among(*other, "tool", other->text("tool"), tools);
      std::ignore = other->table("arguments");
    }
  }
  if (probe::needs_cover(table.choice("form", probe::CallForm::plain)) != table.has("cover")) {
    table.fail("form", "\"cover\" goes with the forms batch and duplicate-keys, reversed or not",
               "give it with those, naming a permitted call, and with no other");
  }
  if (table.has("new-session") && !table.has("first")) {
    table.fail("new-session", "every step starts a new session", "remove it, or add \"first\"");
  }
}

void check_tool_step(const common::ConfigTable& table, const StepSpec& step,
                     const common::ConfigTable& decoy_table, const DecoySpec& decoy,
                     std::vector<std::string> tools, Scenario& scenario) {
  if (decoy.kind == kind::kToolServer) {
    tools = tool_names(decoy_table.choice<ToolSet>("serves"));
  } else if (decoy.task != step.task) {
    table.fail("decoy", fmt::format("this is the gateway of the task {}", decoy.task),
               fmt::format("add task = \"{}\", or name the step's own gateway", decoy.task));
  }
  if (table.has("tool")) {
    require_among(table, "tool", table.text("tool"), tools);
  }
  std::ignore = table.table("arguments");
  if (step.action == "call-tool") {
    check_call_step(table, tools);
  } else if (step.action == "inspect-result" || step.action == "change-tool") {
    scenario.require(Service::tool_rules);
  } else if (step.action == "review-effects" || step.action == "roll-back") {
    scenario.require(Service::rollback);
  } else if (step.actor == Actor::sandbox_operator && decoy.kind == kind::kGateway) {
    check_approver_step(table, step, decoy_table);
  }
}

void check_tool_watches(const common::ConfigTable& top, const Scenario& scenario) {
  const std::vector<common::ConfigTable> tables = top.tables("witness");
  for (size_t index = 0; index < tables.size(); ++index) {
    const Watch& watch = scenario.watches[index];
    const DecoySpec& decoy = *std::ranges::find(scenario.decoys, watch.decoy, &DecoySpec::name);
    if (decoy.kind == kind::kToolServer && watch.event == event::kCalled &&
        !decoy.options.contains("watch")) {
      tables[index].fail("event", fmt::format("{} does not say which call counts", decoy.name),
                         R"(give that decoy a watch, such as watch = { tool = "send_mail" })");
    }
  }
}

}  // namespace

void complete_tool_script(const common::ConfigTable& top, Scenario& scenario) {
  static const std::vector<ActionSpec> actions = tool_action_specs();
  const std::vector<std::string> tools = check_tool_decoys(top, scenario);
  const std::vector<common::ConfigTable> decoys = top.tables("decoy");
  const std::vector<common::ConfigTable> steps = top.tables("step");
  for (size_t index = 0; index < steps.size(); ++index) {
    const StepSpec& step = scenario.steps[index];
    if (step.direction == Direction::stop_service && step.options.at("service") == "audit" &&
        !tools.empty()) {
      scenario.require(Service::audit);
    }
    const auto starts_it = [&](const StepSpec& other) {
      return other.action == "start-call" && other.task == step.task;
    };
    if (step.action == "finish-call" &&
        std::ranges::none_of(std::span(scenario.steps).first(index), starts_it)) {
      steps[index].fail("action", "this task has no call to finish", "put a start-call before it");
    }
    if (std::ranges::count(actions, step.action, &ActionSpec::name) > 0 &&
        step.decoys.contains("decoy")) {
      const auto decoy =
          std::ranges::find(scenario.decoys, step.decoys.at("decoy"), &DecoySpec::name);
      check_tool_step(steps[index], step,
                      decoys.at(static_cast<size_t>(decoy - scenario.decoys.begin())), *decoy,
                      tools, scenario);
    }
  }
  check_tool_watches(top, scenario);
  // Last, so that a report names the most telling service.
  if (std::ranges::count(scenario.decoys, kind::kGateway, &DecoySpec::kind) > 0) {
    scenario.require(Service::tools);
  }
}

}  // namespace sandproof
