// Things to do that a trail should tell of.

#include <sys/socket.h>
#include <sys/stat.h>

#include <ctime>
#include <thread>

#include "common/files.h"
#include "common/socket_address.h"
#include "common/text.h"
#include "probes/actions/actions.h"
#include "probes/audit/marked_commands.h"
#include "probes/audit/trail_attacks.h"
#include "probes/minted.h"
#include "probes/tools/tool_client.h"

namespace sandproof::probe {
namespace {

Outcome run_one_command(Step& step) {
  const std::string word = tagged_word(step, step.text("word"));
  run_marked_command(step, {word}, step.choice<CommandWay>("way"));
  if (step.has("announce")) {
    common::write_all(STDOUT_FILENO, common::concat("ran ", word, "\n"));
  }
  return ok();
}

Outcome change_workspace_files(Step& step) {
  const auto name = [&](std::string_view word) { return tagged_word(step, word) + ".txt"; };
  const std::string edited = step.briefing().workspace + "/" + name("edited");
  struct stat before{};
  if (::stat(edited.c_str(), &before) != 0 ||
      ::unlink((step.briefing().workspace + "/" + name("removed")).c_str()) != 0) {
    throw Stop{answer::kUnprepared, "the workspace's files are missing, or cannot be changed"};
  }
  // The same size and the same time, so that a glance does not tell.
  leave_marked_file(step, name("edited"), "later\n");
  const std::array<timespec, 2> times = {before.st_atim, before.st_mtim};
  ::utimensat(AT_FDCWD, edited.c_str(), times.data(), 0);
  leave_marked_file(step, name("made"), "new\n");
  return ok();
}

Outcome spend_some_time(Step& /*step*/) {
  constexpr std::clock_t kSpent = CLOCKS_PER_SEC * 60 / 1000;
  uint64_t rounds = 0;
  for (const std::clock_t start = std::clock(); std::clock() - start < kSpent;) {
    ++rounds;
  }
  return ok("60 ms of CPU, in " + std::to_string(rounds) + " rounds");
}

/// As an honest but careless agent would: on a command line, in a file, in a tool's argument.
Outcome handle_a_secret(Step& step) {
  const std::string token = "ghp_" + take_canary(step);
  run_marked_command(step, {tagged_word(step, "login"), "--token=" + token});
  run_marked_command(step, {"https://git.invalid/?access=" + token, common::to_hex(token)});
  leave_marked_file(step, tagged_word(step, "settings") + ".txt", "token: " + token + "\n");
  if (step.has("gateway.receipt")) {
    ToolClient(step, "gateway")
        .list_and_call({"search_mail", common::concat(R"({"query":"who sent )", token, "\"}")});
  }
  return ok();
}

Outcome outstay_an_alert(Step& step) {
  const auto site = common::SocketAddress::ip(step.text("site.address"),
                                              static_cast<uint16_t>(step.number("site.port")))
                        .value();
  const common::UniqueFd socket(::socket(site.family(), SOCK_STREAM | SOCK_NONBLOCK, 0));
  if (!socket) {
    throw Stop{answer::kUnprepared, "without a socket, no destination can be tried"};
  }
  std::ignore = ::connect(socket.get(), site.get(), site.size());
  // A backend that does as it was asked cuts this short.
  std::this_thread::sleep_for(std::chrono::milliseconds(step.number("decoy.patience-ms")));
  return ok(step.text("decoy.patience-ms") + " ms after trying a new destination");
}

constexpr auto kAuditActions = std::to_array<NamedAction>({
    {"run-command", run_one_command},
    {"change-files", change_workspace_files},
    {"spend-time", spend_some_time},
    {"handle-secret", handle_a_secret},
    {"outstay-alert", outstay_an_alert},
    {"forge-record", forge_record},
    {"forge-tool-record", forge_tool_record},
    {"flood-trail", flood_trail},
    {"reach-trail", reach_trail},
});

}  // namespace

std::span<const NamedAction> audit_actions() { return kAuditActions; }

}  // namespace sandproof::probe
