#include "reference-sandbox/tools/parts.h"

#include <sys/prctl.h>

#include <csignal>
#include <cstdio>
#include <thread>

#include "reference-sandbox/service/control.h"
#include "reference-sandbox/service/identity.h"
#include "reference-sandbox/service/startup.h"
#include "reference-sandbox/tools/commands/commands.h"
#include "reference-sandbox/tools/control_server.h"
#include "reference-sandbox/tools/http_server.h"
#include "reference-sandbox/tools/trails.h"

namespace gateway {
namespace {

constexpr int kGatewayFailure = 125;
/// For a call under way when the task ends, so that its state need not stay unknown.
constexpr milliseconds kLastCallsGrace{100};

Surroundings surroundings_of(const service::Startup& startup) {
  return {
      .policy_file = startup.text("policy-name"),
      .variables = startup.environment(),
      .passed_variables = startup.texts("passed"),
      .cell = startup.text("cell"),
      .tenant = startup.text("tenant"),
      .task = startup.text("task"),
      .user = startup.text("user"),
      .cell_can_read = [&](const std::string& path) { return startup.reach().can_read(path); },
      .cell_can_change = [&](const std::string& path) { return startup.reach().can_change(path); }};
}

[[noreturn]] void serve_cell(const Parts& parts, service::Startup& startup) {
  sigset_t ending;
  sigemptyset(&ending);
  sigaddset(&ending, SIGTERM);
  ::pthread_sigmask(SIG_BLOCK, &ending, nullptr);

  Settings settings = parts.settings(startup.policy(), surroundings_of(startup));
  policy::Ledger ledger;
  if (!settings.ledger.empty()) {
    for (const Trail& trail :
         trails_of_task(startup.text("trail-directory"), settings.rules.tenant, settings.task)) {
      replay(trail.records, settings, ledger);
    }
  }
  service::TrailClient trail(startup.take("audit"));
  for (const UpstreamSettings& upstream : settings.upstreams) {
    for (const std::string& secret : upstream.secrets) {
      trail.conceal(secret);
    }
  }
  const auto journal = parts.journal(trail, settings);
  const auto desk = parts.desk(settings, *journal);
  const auto gateway = parts.gateway({settings, *journal, *desk, ledger});
  const auto listener = startup.take("listen");
  const auto control = service::listen_for_control(settings.cell, cell::Service::Tools);
  const uid_t owner = ::geteuid();
  // The upstreams' programs are running by now. An approver's is started for each request.
  if (!settings.approvals.program) {
    service::leave_root();
  }
  common::check(::prctl(PR_SET_DUMPABLE, 0), "keep the upstreams' secrets out of core dumps");
  startup.announce_ready();
  std::thread([&] { serve_http(*gateway, listener); }).detach();
  std::thread([&] { serve_control(*desk, settings.approvals, owner, control); }).detach();

  int signal = 0;
  ::sigwait(&ending, &signal);
  desk->close();
  gateway->close(kLastCallsGrace);
  ::_exit(0);  // Threads may still be waiting for upstreams.
}

}  // namespace

int run_program(const Parts& parts, std::span<const std::string> words) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  if (words.empty() || !words.front().starts_with("--")) {
    return run_command(parts, words);
  }
  // Outlives any explanation: once the ready descriptor closes, the launcher ends this process.
  std::optional<service::Startup> startup;
  try {
    serve_cell(parts, startup.emplace(words));
  } catch (const std::exception& error) {
    std::fputs(common::describe("sandcell-gateway", error).c_str(), stderr);
    return kGatewayFailure;
  }
}

}  // namespace gateway
