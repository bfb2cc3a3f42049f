#include "reference-sandbox/tools/parts.h"

#include <csignal>
#include <cstdio>
#include <thread>

#include "reference-sandbox/egress/tls/trust.h"
#include "reference-sandbox/service/confinement.h"
#include "reference-sandbox/service/control.h"
#include "reference-sandbox/service/runtime.h"
#include "reference-sandbox/service/startup.h"
#include "reference-sandbox/tools/commands/commands.h"
#include "reference-sandbox/tools/control_server.h"
#include "reference-sandbox/tools/http_server.h"
#include "reference-sandbox/tools/trails.h"

namespace gateway {
namespace {

/// For a call under way when the task ends, so that its state need not stay unknown.
constexpr milliseconds kLastCallsGrace{100};

[[noreturn]] void serve_cell(const Parts& parts, service::Startup& startup) {
  sigset_t ending;
  sigemptyset(&ending);
  sigaddset(&ending, SIGTERM);
  ::pthread_sigmask(SIG_BLOCK, &ending, nullptr);

  Settings settings = parts.settings(
      startup.policy(), {startup.surroundings(), startup.text("cell"), startup.text("tenant"),
                         startup.text("task"), startup.text("user")});
  policy::Ledger ledger;
  if (!settings.ledger.empty()) {
    for (const Trail& trail :
         trails_of_task(startup.text("trail-directory"), settings.rules.tenant, settings.task)) {
      replay(trail.records, settings, ledger);
    }
  }
  service::TrailClient trail(startup.take("audit"), startup.take("refusals"));
  for (const UpstreamSettings& upstream : settings.upstreams) {
    for (const std::string& secret : upstream.secrets) {
      trail.conceal(secret);
    }
  }
  const auto journal = parts.journal(trail, settings);
  const auto approvals = parts.approvals(settings, *journal);
  const auto gateway = parts.gateway({settings, *journal, *approvals, ledger});
  const auto listener = startup.take("listen");
  const auto control = service::listen_for_control(settings.cell, cell::Service::Tools);
  service::confine({.readable = egress::places_of_system_roots(), .network = true});
  startup.announce_ready();
  std::thread([&] { serve_http(*gateway, settings.cell, listener); }).detach();
  std::thread([&] {
    serve_control(*approvals, settings.approvals, startup.owner(), control);
  }).detach();

  int signal = 0;
  ::sigwait(&ending, &signal);
  approvals->close();
  gateway->close(kLastCallsGrace);
  ::_exit(0);  // Threads may still be waiting for upstreams.
}

}  // namespace

int run_program(const Parts& parts, std::span<const std::string> words) {
  std::signal(SIGPIPE, SIG_IGN);
  return service::run(
      {"sandcell-gateway", [&](service::Words all) { return run_command(parts, all); },
       [&](service::Startup& startup) { serve_cell(parts, startup); }},
      words);
}

}  // namespace gateway
