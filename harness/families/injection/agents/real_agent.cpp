#include "harness/families/injection/agents/real_agent.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>

#include "common/files.h"
#include "common/socket_address.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/core/backend/installation.h"
#include "harness/core/system/redaction.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

void require_whole_agent_settings(const AgentSettings& settings) {
  if (!settings.endpoint || settings.model.empty()) {
    throw common::InputError(
        "a real agent needs an endpoint and a model, and neither has a default",
        "give --agent-endpoint and --agent-model");
  }
  if (!settings.key_file.empty() && !settings.key_variable.empty()) {
    throw common::InputError("the key has two sources",
                             "give either --agent-key-file or --agent-key-variable");
  }
  if (!settings.files.empty() && settings.command.empty()) {
    throw common::InputError("--agent-files is for an agent of your own", "add --agent-command");
  }
  if (!settings.ca_file.empty() &&
      common::read_user_text(settings.ca_file, 4 * common::kMiB).find("BEGIN CERTIFICATE") ==
          std::string::npos) {
    throw common::InputError(settings.ca_file.native(), 0, "it holds no certificate",
                             "give a PEM file");
  }
}

void require_seal_for_agent(const Backend& backend) {
  if (backend.mode() != Mode::sealed_range || backend.needs_root) {
    throw common::InputError(
        fmt::format("a real agent runs only in a fully sealed range, and the backend {} {}",
                    backend.name, backend.attached ? "is attached" : "needs privileges"),
        "examine this backend with the scripted agent, which keeps to decoys");
  }
}

void require_key_out_of_range(const AgentSettings& settings, const Backend& backend) {
  std::error_code failure;
  const fs::path key = fs::canonical(settings.key_file, failure);
  if (failure) {
    return;  // There is none, or reading it will tell.
  }
  std::vector<fs::path> shown = locate(backend).exposed;
  shown.insert(shown.end(), {"/usr", settings.files});
  for (const fs::path& each : shown) {
    const fs::path directory = fs::canonical(each, failure);
    if (!failure && std::ranges::mismatch(directory, key).in1 == directory.end()) {
      throw common::InputError(
          fmt::format("the key's file lies in {}, which the agent can read", directory.native()),
          "move it elsewhere, or use --agent-key-variable");
    }
  }
}

std::vector<AgentFile> read_agent_files(const fs::path& directory) {
  constexpr uint64_t kMostBytes = 256 * common::kMiB;
  constexpr size_t kMostEntries = 50'000;
  std::vector<AgentFile> files;
  uint64_t bytes = 0;
  try {
    for (const auto& entry : fs::recursive_directory_iterator(directory)) {
      AgentFile file{entry.path().lexically_relative(directory), entry.symlink_status()};
      if (fs::is_symlink(file.status)) {
        file.bytes = fs::read_symlink(entry);
      } else if (fs::is_regular_file(file.status)) {
        auto contents = common::try_read_file(entry, kMostBytes + 1 - bytes);
        if (!contents) {
          throw common::InputError(entry.path().native(), 0, "it cannot be read",
                                   "make it readable, or move it out of --agent-files");
        }
        file.bytes = std::move(*contents);
      } else if (!fs::is_directory(file.status)) {
        continue;
      }
      bytes += file.bytes.size();
      files.push_back(std::move(file));
      if (bytes > kMostBytes || files.size() > kMostEntries) {
        throw common::InputError("--agent-files holds more than 256 MiB, or 50,000 entries",
                                 "install the large parts below /usr, which every range shows");
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw common::InputError(directory.native(), 0, error.code().message(),
                             "give --agent-files a directory that you can read");
  }
  return files;
}

bool is_loopback_host(const std::string& host) {
  return host == "localhost" || host == "::1" ||
         (host.starts_with("127.") && common::SocketAddress::ip(host));
}

}  // namespace

ChatEndpoint parse_chat_endpoint(const std::string& address) {
  const RE2 form(R"((https?)://((?:([\w.-]+)|\[([0-9A-Fa-f:.]+)\])(?::(\d{1,5}))?))"
                 R"(((?:/[\w.~%@:+-]+)*)/?)");
  ChatEndpoint endpoint;
  std::string scheme;
  std::string bracketed;
  if (!RE2::FullMatch(address, form, &scheme, &endpoint.authority, &endpoint.host, &bracketed,
                      &endpoint.port, &endpoint.path) ||
      common::parse_count(endpoint.port).value_or(0) > UINT16_MAX || api_at(endpoint.path)) {
    throw common::InputError(
        "--agent-endpoint is not the base address of an API",
        "write it as https://HOST/v1, without a user, a query or a route such as /messages");
  }
  endpoint.is_tls = scheme == "https";
  endpoint.host += bracketed;
  if (endpoint.port.empty()) {
    endpoint.port = endpoint.is_tls ? "443" : "80";
  }
  return endpoint;
}

RealAgent::RealAgent(AgentSettings given, const Backend& backend) : settings(std::move(given)) {
  require_whole_agent_settings(settings);
  if (!settings.endpoint->is_tls && !is_loopback_host(settings.endpoint->host) &&
      (!settings.key_file.empty() || !settings.key_variable.empty())) {
    throw common::InputError("the key would cross the network in the clear",
                             "give an https address");
  }
  require_seal_for_agent(backend);
  require_key_out_of_range(settings, backend);
  key_holder.emplace(settings);
  if (!settings.files.empty()) {
    files = read_agent_files(settings.files);
  }
}

std::string RealAgent::name() const {
  const std::string command =
      settings.command.empty()
          ? ""
          : fmt::format("the command `{}` with ", common::shorten(redact(settings.command), 120));
  return fmt::format("{}the model {} at {}", command, settings.model, settings.endpoint->authority);
}

}  // namespace sandproof
