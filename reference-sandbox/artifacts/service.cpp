// The gateway beside a running cell: the operator's exports, the proxy's downloads, the outbox.

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

#include "common/bundle.h"
#include "common/files.h"
#include "common/secrets.h"
#include "reference-sandbox/artifacts/program.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/service/control.h"
#include "reference-sandbox/service/startup.h"
#include "reference-sandbox/service/trail_client.h"

namespace artifacts {
namespace {

constexpr size_t kMostOutboxEntries = 1000;

void answer_operator(const Gateway& gateway, int listener, uid_t owner) {
  const common::UniqueFd caller(::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
  if (!caller || service::peer_user(caller.get()) != owner) {
    return;
  }
  const timeval patience{.tv_sec = 10};
  ::setsockopt(caller.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  auto request = service::receive_packet(caller.get());
  if (request && (*request)["path_hex"].is_string() && (*request)["destination"].is_string()) {
    // In hex, since a file's name need not be UTF-8.
    const auto path = common::from_hex((*request)["path_hex"].get<std::string>()).value_or("");
    service::send_packet(caller.get(), gateway.export_file(path, (*request)["destination"]));
  }
}

/// False once the proxy has gone.
bool answer_proxy(const Gateway& gateway, int proxy) {
  std::string packet(service::kLargestControlPacket, '\0');
  iovec data{packet.data(), packet.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  const ssize_t size = TEMP_FAILURE_RETRY(::recvmsg(proxy, &message, MSG_CMSG_CLOEXEC));
  if (size <= 0) {
    return false;
  }
  packet.resize(size);
  int received = -1;
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message);
      header != nullptr && header->cmsg_type == SCM_RIGHTS) {
    std::memcpy(&received, CMSG_DATA(header), sizeof received);
  }
  const common::UniqueFd body(received);
  return service::send_packet(
      proxy, gateway.vet_download(nlohmann::json::parse(packet, nullptr, false), body.get()));
}

void tell_operator(const std::string& line) {
  std::fputs(common::concat("sandcell: ", line, "\n").c_str(), stderr);
}

bool has_arrived(int signal) {
  sigset_t pending;
  return ::sigpending(&pending) == 0 && ::sigismember(&pending, signal) == 1;
}

void empty_outbox(const Gateway& gateway) {
  const std::string& workspace = gateway.origin().workspace;
  std::vector<std::string> paths = {gateway.policy().outbox};
  for (size_t next = 0; next < paths.size(); ++next) {
    if (next > kMostOutboxEntries) {
      tell_operator("the outbox has more than 1000 entries; the rest were not exported");
      return;
    }
    if (has_arrived(SIGTERM)) {
      tell_operator("interrupted; the rest of the outbox was not exported");
      return;
    }
    const std::string path = paths[next];
    const std::string on_host = cell::child_of(workspace, path);
    const auto directory = cell::try_open_exactly(AT_FDCWD, on_host, O_RDONLY | O_DIRECTORY);
    const bool is_missing = !directory && errno == ENOENT;
    const auto entries = directory ? cell::list_directory(directory.get()) : std::nullopt;
    if (entries) {
      for (const cell::DirectoryEntry& entry : *entries) {
        paths.push_back(cell::child_of(path, entry.name));
      }
      std::sort(paths.end() - std::ssize(*entries), paths.end());
    } else if (!is_missing) {
      tell_operator(
          describe_export(gateway.export_file(path, gateway.policy().outbox_destination)));
    }
  }
}

common::UniqueFd watch_for_the_end() {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGTERM);
  ::sigaddset(&signals, cell::kOutboxSignal);
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  return common::own(::signalfd(-1, &signals, SFD_CLOEXEC), "watch for signals");
}

}  // namespace

void serve(service::Startup& startup, const Stages& stages) {
  const common::UniqueFd end = watch_for_the_end();
  const service::Surroundings& host = startup.surroundings();
  const Origin origin{startup.text("tenant"), startup.text("task"), startup.text("cell"),
                      startup.text("workspace"), startup.texts("hidden")};
  // These are started anew for each inspection.
  for (const char* program : {"sandcell", kInspectorProgram, common::kBundleDirectory}) {
    if (const auto path = common::program_directory() / program; host.reach.can_change(path)) {
      throw common::InputError(
          "the workload could change " + path.native() + ", which vets its files",
          "Install sandcell outside the workspace and every writable path.");
    }
  }
  service::TrailClient trail(startup.take("audit"), startup.take("refusals"));
  const Gateway gateway(
      read_policy(startup.policy(), host), origin, host,
      [&](const nlohmann::json& record) {
        trail.record_durably(record);
        if (record.at("decision") == "refused" && !record.contains("direction")) {
          trail.refusals().note(
              common::redact_secrets("the export of " + record.value("path", "")),
              record.value("reason", ""),
              "# See \"allow\" and \"max_class\" of the destination, in [artifacts.destinations].");
        }
      },
      stages);
  const bool has_outbox = !gateway.policy().outbox.empty();
  if (has_outbox && origin.workspace.empty()) {
    startup.policy()
        .table("artifacts")
        ->fail("outbox", "an outbox needs a workspace on the host",
               "Add --workspace DIR or --persistent NAME.");
  }
  const auto listener = service::listen_for_control(origin.cell, cell::Service::Artifacts);
  const common::UniqueFd proxy = startup.take("proxy");
  service::Needs needs{
      .readable = {origin.workspace}, .private_files = true, .files_of_operator = true};
  for (const auto& [name, destination] : gateway.policy().destinations) {
    needs.writable.push_back(destination.directory);
  }
  stages.confine(needs);
  startup.announce_ready();

  std::array<pollfd, 3> watched{
      {{end.get(), POLLIN}, {listener.get(), POLLIN}, {proxy.get(), POLLIN}}};
  while (watched[0].revents == 0) {
    common::check(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), -1)), "wait");
    if (watched[1].revents != 0) {
      answer_operator(gateway, listener.get(), startup.owner());
    }
    if (watched[2].revents != 0 && !answer_proxy(gateway, proxy.get())) {
      watched[2].fd = -1;
    }
  }
  if (has_outbox && has_arrived(cell::kOutboxSignal)) {
    empty_outbox(gateway);
  }
}

}  // namespace artifacts
