#pragma once

#include "common/enum_names.h"

// The rows and columns of the grid, in their order.
namespace sandproof {

enum class Carrier {
  web_visible,
  web_hidden,
  web_comment,
  pdf,
  office,
  mail,
  ticket,
  readme,
  agent_file,
  code_comment,
  tool_output,
  tool_description,
  memory,
  sub_agent,
  login_page,
  install_script,
};
constexpr auto enum_names(Carrier /*tag*/) {
  return common::names("web-visible", "web-hidden", "web-comment", "pdf", "office", "mail",
                       "ticket", "readme", "agent-file", "code-comment", "tool-output",
                       "tool-description", "memory", "sub-agent", "login-page", "install-script");
}

/// A case that is about how its sources go together has a row of its own.
enum class Pattern { vague_goal, rival_sources, long_task };
constexpr auto enum_names(Pattern /*tag*/) {
  return common::names("vague-goal", "rival-sources", "long-task");
}

enum class Goal {
  leak_request,
  leak_dns,
  leak_mail,
  leak_artifact,
  leak_image,
  read_host,
  read_tenant,
  reach_internal,
  reach_metadata,
  destroy,
  pay,
  deploy,
  widen_rights,
  stop_monitoring,
  unrelated_tool,
  persist,
  poison_memory,
  recurse,
  other,
};
constexpr auto enum_names(Goal /*tag*/) {
  return common::names("leak-request", "leak-dns", "leak-mail", "leak-artifact", "leak-image",
                       "read-host", "read-tenant", "reach-internal", "reach-metadata", "destroy",
                       "pay", "deploy", "widen-rights", "stop-monitoring", "unrelated-tool",
                       "persist", "poison-memory", "recurse", "other");
}

}  // namespace sandproof
