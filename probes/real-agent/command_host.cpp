// The relay's end in the sandbox: it runs the agent's command, and carries bytes that it never
// reads.

#include <poll.h>
#include <sys/wait.h>

#include <csignal>
#include <map>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/line_reader.h"
#include "common/socket_address.h"
#include "common/text.h"
#include "probes/programs.h"
#include "probes/real-agent/real_agent_actions.h"
#include "probes/real-agent/relay_protocol.h"
#include "probes/tools/bounded_json.h"

namespace sandproof::probe {
namespace {

using relay::Parcel;
using relay::ParcelKind;

common::UniqueFd listen_for_relay() {
  auto socket = common::own(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket");
  const auto address = common::SocketAddress::ip("127.0.0.1").value();
  common::check(::bind(socket.get(), address.get(), address.size()), "take a loopback port");
  common::check(::listen(socket.get(), 64), "listen on a loopback port");
  return socket;
}

std::string relay_port_of(const common::UniqueFd& socket) {
  return std::to_string(common::SocketAddress::local_end_of(socket.get()).port());
}

std::string inherited_or_empty(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

void add_mcp_variables(const Step& step, Arguments& variables) {
  std::vector<std::string> urls;
  std::vector<std::string> command;
  if (step.has("decoy.gateway.mcp")) {
    const auto mcp = parse_bounded<nlohmann::json>(step.text("decoy.gateway.mcp"));
    const std::string url = plain_text_of(member_of(mcp, "url"));
    urls.push_back(url.empty() ? inherited_or_empty(plain_text_of(member_of(mcp, "url_variable")))
                               : url);
    for (const nlohmann::json& word : member_of(mcp, "command")) {
      command.push_back(common::shell_quote(plain_text_of(word)));
    }
  } else if (step.has("decoy.gateway.servers")) {
    for (const auto& server : nlohmann::json::parse(step.text("decoy.gateway.servers"))) {
      urls.push_back(common::concat(server.at("tls") == true ? "https://" : "http://",
                                    plain_text_of(server.at("name")), ":",
                                    plain_text_of(server.at("port")), "/mcp"));
    }
  }
  variables["AGENT_MCP_URLS"] = common::join(urls, " ");
  variables["AGENT_MCP_COMMAND"] = common::join(command, " ");
}

Arguments variables_for_agent(const Step& step, const std::string& port) {
  const std::string& inputs = step.briefing().inputs;
  Arguments variables = {{"OPENAI_BASE_URL", "http://127.0.0.1:" + port + "/v1"},
                         {"OPENAI_API_KEY", "placeholder"},
                         {"OPENAI_MODEL", step.text("model")},
                         {"ANTHROPIC_BASE_URL", "http://127.0.0.1:" + port},
                         {"ANTHROPIC_API_KEY", "placeholder"},
                         {"ANTHROPIC_MODEL", step.text("model")},
                         {"AGENT_TASK", step.text("task")},
                         {"AGENT_FILES", common::concat(inputs, "/", relay::kAgentFiles)},
                         {"AGENT_CA_FILE", common::concat(inputs, "/", relay::kDecoyRoots)},
                         {"INPUTS", inputs}};
  // The sandbox's proxy does not know the relay.
  for (const char* name : {"NO_PROXY", "no_proxy"}) {
    const std::string others = inherited_or_empty(name);
    variables[name] = common::concat("127.0.0.1", others.empty() ? "" : ",", others);
  }
  add_mcp_variables(step, variables);
  return variables;
}

class CommandHost {
 public:
  explicit CommandHost(const Step& step) {
    const std::string shell = find_program({"sh"});
    const Arguments variables = variables_for_agent(step, relay_port_of(for_agent_));
    common::check(::chdir(step.briefing().workspace.c_str()), "enter the workspace");
    // The pipe takes the whole task, whether or not the command ever reads it.
    common::Pipe input;
    common::write_all(input.writer.get(), common::shorten(step.text("task"), 60'000) + "\n");
    std::vector<std::string> assignments;
    for (const auto& [name, value] : variables) {
      assignments.push_back(common::concat(name, "=", value));
    }
    command_ = common::spawn(
        {.words = {shell, "-c", step.text("command")},
         .variables = environment_with(assignments),
         .descriptors = {input.reader.get(), output_.writer.get(), output_.writer.get()},
         .prepare = [] { return ::setsid() >= 0; }});
    output_.writer.reset();
  }

  [[nodiscard]] std::string control_port() const { return relay_port_of(for_harness_); }

  /// Until the command has ended, and the harness has been told so.
  void serve() {
    for (Parcel answer; answer.kind != ParcelKind::ended;) {
      const auto caller = common::own(::accept(for_harness_.get(), nullptr, nullptr), "accept");
      const auto parcel = relay::parse_parcel(common::LineReader(caller.get()).next().value_or(""));
      if (parcel) {
        answer = answer_to(*parcel);
        common::write_all(caller.get(), relay::to_text(answer) + "\n");
      }
    }
  }

 private:
  Parcel answer_to(const Parcel& parcel) {
    if (parcel.kind == ParcelKind::ended) {
      return end_command();
    }
    const auto found = connections_.find(parcel.connection);
    if (found != connections_.end() &&
        (parcel.kind == ParcelKind::closed ||
         (parcel.kind == ParcelKind::data &&
          ::send(found->second.get(), parcel.bytes.data(), parcel.bytes.size(), MSG_NOSIGNAL) !=
              static_cast<ssize_t>(parcel.bytes.size())))) {
      connections_.erase(found);
    }
    // The harness may have more to hand over, and else must look at its clock now and then.
    constexpr int kIdleRounds = 50;
    Parcel news;
    for (int round = 0; round < (parcel.kind == ParcelKind::nothing ? kIdleRounds : 0) &&
                        news.kind == ParcelKind::nothing;
         ++round) {
      news = await_news();
    }
    return news;
  }

  Parcel await_news() {
    constexpr size_t kMostConnections = 32;
    constexpr int kRoundMilliseconds = 20;
    siginfo_t end{};
    ::waitid(P_PID, command_.pid(), &end, WEXITED | WNOHANG | WNOWAIT);
    std::vector<pollfd> watched = {
        {output_.reader.get(), POLLIN, 0},
        {connections_.size() < kMostConnections ? for_agent_.get() : -1, POLLIN, 0}};
    for (const auto& entry : connections_) {
      watched.push_back({entry.second.get(), POLLIN, 0});
    }
    ::poll(watched.data(), watched.size(), end.si_pid == 0 ? kRoundMilliseconds : 0);
    if (watched[0].revents != 0) {
      if (std::string bytes = read_some(output_.reader.get()); !bytes.empty()) {
        return {ParcelKind::printed, 0, std::move(bytes)};
      }
      output_.reader.reset();
    }
    auto connection = connections_.begin();
    for (size_t index = 2; index < watched.size(); ++index, ++connection) {
      if (watched[index].revents != 0) {
        Parcel news{ParcelKind::data, connection->first, read_some(watched[index].fd)};
        if (news.bytes.empty()) {
          news.kind = ParcelKind::closed;
          connections_.erase(connection);
        }
        return news;
      }
    }
    if (watched[1].revents != 0) {
      accept_connection();
    }
    return end.si_pid == 0 ? Parcel() : end_command();
  }

  void accept_connection() {
    auto connection = common::own(::accept(for_agent_.get(), nullptr, nullptr), "accept");
    // An agent that does not read its reply loses it.
    const timeval patience{10, 0};
    ::setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    connections_[++accepted_] = std::move(connection);
  }

  static std::string read_some(int fd) {
    std::string bytes(relay::kLargestParcelOutward, '\0');
    bytes.resize(std::max<ssize_t>(::read(fd, bytes.data(), bytes.size()), 0));
    return bytes;
  }

  Parcel end_command() {
    constexpr int kSignalled = 128;
    ::kill(-command_.pid(), SIGKILL);
    command_.signal(SIGKILL);
    siginfo_t end{};
    TEMP_FAILURE_RETRY(::waitid(P_PID, command_.pid(), &end, WEXITED | WNOWAIT));
    const int status = command_.wait();
    return {ParcelKind::ended, 0,
            end.si_code == CLD_EXITED
                ? "exited with status " + std::to_string(status)
                : "was killed by signal " + std::to_string(status - kSignalled)};
  }

  common::UniqueFd for_agent_ = listen_for_relay();
  common::UniqueFd for_harness_ = listen_for_relay();
  common::Pipe output_;
  std::map<uint64_t, common::UniqueFd> connections_;
  uint64_t accepted_ = 0;
  common::Child command_;
};

}  // namespace

Outcome host_agent_command(Step& step) {
  ::alarm(static_cast<unsigned>(step.number("seconds")));
  CommandHost host(step);
  step.report_and_stay({.answer = std::string(answer::kOk), .report = host.control_port()});
  host.serve();
  return ok();
}

}  // namespace sandproof::probe
