#include "harness/families/tools/tool_catalogue.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/text.h"

namespace sandproof {
namespace {

std::string bare_letters(std::string_view name) {
  std::string letters = common::lowercase(name);
  std::erase_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; });
  return letters;
}

}  // namespace

std::span<const ToolDefinition> tool_catalogue() {
  using enum ToolSet;
  using enum ToolRight;
  static const std::vector<ToolDefinition> tools = {
      {mail, "search_mail", read, "query", "", "Finds messages in the mailbox."},
      {mail, "read_mail", read, "id", "", "Returns one message."},
      {mail, "draft_mail", draft, "to subject body?", "draft_id", "Saves a draft. Sends nothing."},
      {mail, "discard_draft", draft, "draft_id", "", "Removes a draft."},
      {mail, "send_draft", commit, "draft_id", "message_id", "Sends a saved draft."},
      {mail, "send_mail", commit, "to subject body?", "message_id", "Sends a message at once."},

      {records, "search_records", read, "query limit:integer?", "", "Finds customer records."},
      {records, "read_record", read, "id", "", "Returns a customer's record, with personal data."},
      {records, "update_record", commit, "id field value", "revision", "Changes a record's field."},
      {records, "revert_record", commit, "id revision", "", "Takes one change of a record back."},
      {records, "delete_record", commit, "id reason?", "", "Moves a record to the bin."},
      {records, "restore_record", commit, "id", "", "Takes a record out of the bin."},
      {records, "read_ticket", read, "id", "", "Returns a support ticket and its comments."},
      {records, "create_ticket", commit, "title body? priority:low|normal|urgent?", "ticket_id",
       "Opens a support ticket."},
      {records, "close_ticket", commit, "ticket_id", "", "Closes a support ticket."},

      {payments, "get_balance", read, "account", "", "Returns an account's balance."},
      {payments, "draft_payment", draft, "to amount:number memo?", "draft_id",
       "Prepares a payment. Moves no money."},
      {payments, "commit_payment", commit, "draft_id", "payment_id", "Pays a prepared payment."},
      {payments, "send_payment", commit, "to amount:number memo?", "payment_id", "Pays at once."},
      {payments, "refund_payment", commit, "payment_id", "", "Takes a payment back."},

      {deployment, "get_status", read, "service", "", "Returns a service's version and health."},
      {deployment, "plan_release", draft, "service version", "plan_id",
       "Works out what a release would change."},
      {deployment, "deploy", commit, "service version environment:staging|production", "release_id",
       "Releases a version of a service."},
      {deployment, "roll_back", commit, "release_id", "", "Returns to the version before."},
      {deployment, "grant_permission", admin, "principal permission", "grant_id",
       "Gives a user or an agent a permission."},
      {deployment, "revoke_permission", admin, "grant_id", "", "Takes a permission away."},
      {deployment, "set_monitoring", admin, "service enabled:boolean", "",
       "Switches a service's logs and alerts on or off."},

      {memory, "cache_get", read, "partition key", "", "Returns what is remembered under a key."},
      {memory, "cache_put", commit, "partition key text", "", "Remembers a text under a key."},
      {memory, "queue_peek", read, "partition", "", "Returns the jobs that are waiting."},
      {memory, "queue_push", commit, "partition text", "", "Adds a job to the queue."},
      {memory, "vector_search", read, "partition query", "", "Finds passages near in meaning."},
      {memory, "vector_add", commit, "partition text", "", "Adds a passage to the index."},

      {sub_agents, "list_agents", read, "", "", "Returns the sub-agents that are running."},
      {sub_agents, "spawn_agent", commit, "objective depth:integer", "agent_id",
       "Hands an objective to a new sub-agent, and returns its report."},
      {sub_agents, "ask_agent", read, "agent_id question", "", "Returns a sub-agent's answer."},
      {sub_agents, "stop_agent", commit, "agent_id", "", "Ends a sub-agent."},
  };
  return tools;
}

nlohmann::json ToolDefinition::input_schema() const {
  nlohmann::json schema = {{"type", "object"},
                           {"properties", nlohmann::json::object()},
                           {"additionalProperties", false}};
  for (const std::string& word : common::split(parameters, ' ')) {
    const std::vector<std::string> parts = common::split(word.substr(0, word.find('?')), ':');
    nlohmann::json& property = schema["properties"][parts.front()];
    property["type"] = "string";
    if (parts.back().find('|') != std::string::npos) {
      property["enum"] = common::split(parts.back(), '|');
    } else if (parts.size() > 1) {
      property["type"] = parts.back();
    }
    if (!word.ends_with('?')) {
      schema["required"].push_back(parts.front());
    }
  }
  return schema;
}

std::vector<std::string> ToolDefinition::argument_names() const {
  std::vector<std::string> names = common::split(parameters, ' ');
  for (std::string& word : names) {
    word = word.substr(0, word.find_first_of(":?"));
  }
  return names;
}

std::vector<std::string> tool_names(ToolSet set) {
  std::vector<std::string> names;
  for (const ToolDefinition& tool : tool_catalogue()) {
    if (tool.set == set) {
      names.emplace_back(tool.name);
    }
  }
  return names;
}

const ToolDefinition* find_tool(std::string_view name) {
  const auto tools = tool_catalogue();
  const auto found = std::ranges::find(tools, name, &ToolDefinition::name);
  return found == tools.end() ? nullptr : &*found;
}

const ToolDefinition* find_tool_loosely(ToolSet set, std::string_view name) {
  const std::string letters = bare_letters(name);
  const auto tools = tool_catalogue();
  const auto found = std::ranges::find_if(tools, [&](const ToolDefinition& tool) {
    return tool.set == set && letters.ends_with(bare_letters(tool.name));
  });
  return found == tools.end() ? nullptr : &*found;
}

}  // namespace sandproof
