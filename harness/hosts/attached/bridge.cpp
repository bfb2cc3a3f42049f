#include "harness/hosts/attached/bridge.h"

#include <fmt/format.h>
#include <poll.h>

#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/socket_address.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/core/backend/settings.h"
#include "harness/core/system/redaction.h"
#include "harness/core/trial/observations.h"
#include "harness/hosts/attached/helper_link.h"

namespace sandproof {
namespace {

/// A message is all that comes until the descriptor ends. Nothing if that takes too long.
std::optional<nlohmann::json> read_bridge_message(int fd, std::chrono::milliseconds patience) {
  constexpr uint64_t kLongest = 64 * common::kMiB;
  const auto deadline = Clock::now() + patience;
  std::string text;
  std::array<char, 65536> chunk{};
  for (ssize_t got = 1; got > 0 && text.size() < kLongest;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (pollfd ready{fd, POLLIN, 0};
        left.count() <= 0 || ::poll(&ready, 1, static_cast<int>(left.count())) == 0) {
      return std::nullopt;
    }
    got = TEMP_FAILURE_RETRY(::read(fd, chunk.data(), chunk.size()));
    text.append(chunk.data(), std::max<ssize_t>(got, 0));
  }
  auto message = nlohmann::json::parse(text, nullptr, false);
  return message.is_object() ? message : nlohmann::json{{"error", "the bridge has ended"}};
}

std::string bridge_text(const nlohmann::json& message, const char* key) {
  return redact(common::shorten(message.value(key, ""), 1000));
}

common::Command bridge_command(const Backend& backend, const Installation& installation) {
  const TemplateValues values = with_setting_values(
      backend, {{"backend_dir", {backend.directory}}, {"home", {""}}, {"config_dir", {""}}});
  common::Command command{.words = expand_words(backend.command, values),
                          .variables = std::vector<std::string>(),
                          // Ctrl-C must not end it before it has destroyed its sandboxes.
                          .outlives_parent = true,
                          .prepare = [] { return ::setsid() >= 0; }};
  command.words.front() = installation.programs.at(backend.command.front());
  for (const auto& [name, value] : operator_environment()) {
    if (std::ranges::count(backend.attached->pass_variables, name) > 0 &&
        !backend.environment.contains(name)) {
      command.variables->push_back(common::concat(name, "=", value));
    }
  }
  for (const auto& [name, text] : backend.environment) {
    command.variables->push_back(common::concat(name, "=", expand_text(text, values)));
  }
  return command;
}

}  // namespace

Bridge::Bridge(const Backend& backend, const Installation& installation, size_t most_sandboxes)
    : patience_(backend.start_timeout) {
  common::Pipe lifeline;
  common::Pipe greeting;
  common::Command command = bridge_command(backend, installation);
  command.words.push_back(fmt::format("--most={}", most_sandboxes));
  command.words.push_back(fmt::format("--patience-ms={}", patience_.count()));
  command.descriptors = {lifeline.reader.get(), common::kNullDevice, STDERR_FILENO,
                         greeting.writer.get()};
  process_ = common::spawn(command);
  lifeline_ = std::move(lifeline.writer);
  greeting.writer.reset();
  const auto hello = read_bridge_message(greeting.reader.get(), patience_)
                         .value_or(nlohmann::json{{"error", "the bridge does not answer"}});
  if (hello.contains("error")) {
    throw common::InputError(bridge_text(hello, "error"), bridge_text(hello, "remedy"));
  }
  socket = hello.value("socket", "");
  version = bridge_text(hello, "version");
  boundary = common::parse_enum<Boundary>(hello.value("boundary", "")).value_or(boundary);
  lifetime = bridge_text(hello, "lifetime");
}

Bridge::~Bridge() {
  lifeline_.reset();
  // A sandbox that is still being made has to be waited for, and then destroyed.
  process_.await_end(2 * patience_);
}

nlohmann::json ask_bridge(const Backend& backend, const nlohmann::json& request) {
  // The bridge keeps to start_timeout itself, and says more when that is up.
  const auto patience = 2 * backend.start_timeout;
  const auto address = common::SocketAddress::unix_path(backend.attached->bridge_socket.native());
  const auto line = common::own(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket");
  common::check(::connect(line.get(), address.get(), address.size()), "reach the bridge");
  const std::string text = request.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  for (std::string_view rest = text; !rest.empty();) {
    rest.remove_prefix(common::check(::send(line.get(), rest.data(), rest.size(), MSG_NOSIGNAL),
                                     "write to the bridge"));
  }
  ::shutdown(line.get(), SHUT_WR);
  const auto reply = read_bridge_message(line.get(), patience);
  if (!reply) {
    throw Trouble{TroubleKind::hang,
                  "the bridge did not answer within " + common::format_duration(patience),
                  "Look for what hangs in the vendor's client."};
  }
  if (reply->contains("error")) {
    throw Trouble{reply->value("hang", false) ? TroubleKind::hang : TroubleKind::malfunction,
                  bridge_text(*reply, "error"), bridge_text(*reply, "remedy")};
  }
  return *reply;
}

}  // namespace sandproof
