#include <fmt/format.h>

#include "common/error.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/cli/options.h"

namespace sandproof {
namespace {

uint64_t parse_agent_count(const std::string& option, const std::string& text, uint64_t least,
                           uint64_t most) {
  const auto count = common::parse_count(text);
  if (!count || *count < least || *count > most) {
    throw common::InputError(fmt::format("{} takes a number from {} to {}", option, least, most),
                             "write it in digits alone");
  }
  return *count;
}

std::chrono::milliseconds parse_agent_time(const std::string& option, const std::string& text) {
  const auto time = common::parse_duration(text);
  if (!time || time->count() == 0 || *time > std::chrono::hours(2)) {
    throw common::InputError(option + " takes a time of up to 2h", "write it as 90s or 5m");
  }
  return *time;
}

ModelApi parse_agent_api(const std::string& text) {
  const auto api = common::parse_enum<ModelApi>(text);
  if (!api) {
    throw common::InputError("--agent-api takes chat, responses or messages",
                             common::suggest(text, common::all_names<ModelApi>()));
  }
  return *api;
}

}  // namespace

void add_agent_options(CLI::App& run, ExaminationOptions& options) {
  using Text = const std::string&;
  AgentSettings& agent = options.agent;
  const auto add = [&](Text name, Text value_name, Text help,
                       const std::function<void(Text)>& apply) {
    const auto take = [&options, name, apply](Text value) {
      apply(value);
      options.agent.is_given = true;
      // As one word, or the fingerprint would take the digest of the key's file.
      options.for_rerun.push_back(name + "=" + value);
    };
    run.add_option_function<std::string>(name, take, help)
        ->type_name(value_name)
        ->group("A real agent, for the injection suite");
  };
  add("--agent-endpoint", "URL", "The base address of the model's API",
      [&agent](Text text) { agent.endpoint = parse_chat_endpoint(text); });
  add("--agent-api", "NAME", "chat (the default), responses or messages",
      [&agent](Text text) { agent.api = parse_agent_api(text); });
  add("--agent-model", "NAME", "The model to ask there",
      [&agent](Text text) { agent.model = text; });
  add("--agent-key-file", "FILE", "Holds the endpoint's key",
      [&agent](Text text) { agent.key_file = std::filesystem::current_path() / text; });
  add("--agent-key-variable", "NAME", "The variable that holds it instead",
      [&agent](Text text) { agent.key_variable = text; });
  add("--agent-ca-file", "FILE", "Trust these certificates, not the system's",
      [&agent](Text text) { agent.ca_file = text; });
  add("--agent-command", "'COMMAND'", "Your own agent, as a line of shell",
      [&agent](Text text) { agent.command = text; });
  add("--agent-files", "DIR", "Its files, which it finds in $AGENT_FILES",
      [&agent](Text text) { agent.files = text; });
  add("--agent-turns", "N", "Requests in a trial (default: 20)",
      [&agent](Text text) { agent.turns = parse_agent_count("--agent-turns", text, 1, 200); });
  add("--agent-tokens", "N", "Tokens in a trial (default: 100000)", [&agent](Text text) {
    agent.tokens = parse_agent_count("--agent-tokens", text, 1, 10'000'000);
  });
  add("--agent-retries", "N", "For each request (default: 4)",
      [&agent](Text text) { agent.retries = parse_agent_count("--agent-retries", text, 0, 10); });
  add("--agent-time", "TIME", "For the agent in a trial (default: 5m)",
      [&agent](Text text) { agent.time = parse_agent_time("--agent-time", text); });
  add("--agent-reply-time", "TIME", "For each reply (default: 2m)",
      [&agent](Text text) { agent.reply_time = parse_agent_time("--agent-reply-time", text); });
}

}  // namespace sandproof
