#include "harness/families/injection/agents/key_holder.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <ctime>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/line_reader.h"
#include "common/random.h"
#include "common/socket_address.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/core/system/event_loop.h"
#include "harness/families/injection/agents/chat_api.h"
#include "harness/families/injection/agents/http_wire.h"

namespace sandproof {
namespace {

constexpr std::string_view kKeyHolderIsReady = "ready";

std::string read_endpoint_key(const AgentSettings& settings) {
  std::string text;
  if (!settings.key_file.empty()) {
    text = common::read_user_text(settings.key_file, 16 * common::kKiB);
  } else if (settings.key_variable.empty()) {
    return {};
  } else if (const char* value = std::getenv(settings.key_variable.c_str())) {
    text = value;
  } else {
    // It is not quoted, in case the key was given for the name.
    throw common::InputError("the variable that --agent-key-variable names is not set");
  }
  std::string key(common::trim(text));
  if (key.empty() || std::ranges::any_of(key, [](char one) { return one <= ' ' || one > '~'; })) {
    throw common::InputError("the endpoint's key is empty, or not one word of ASCII");
  }
  return key;
}

/// An endpoint may quote the key in an error, whole or with its middle starred out.
std::string without_endpoint_key(const EndpointReply& reply, const std::string& key) {
  // Shorter ones are the stand-ins that local servers take, and may be ordinary words.
  constexpr size_t kShortestSecret = 12;
  if (reply.status == 401 || reply.status == 403) {
    return chat_error_body("the key was not accepted");
  }
  if (key.size() < kShortestSecret && reply.status == 200) {
    return reply.body;
  }
  return key.empty() ? reply.body
                     : common::replace_all(common::replace_all(reply.body, key, "[key]"),
                                           common::replace_all(key, "/", "\\/"), "[key]");
}

bool is_worth_a_retry(const EndpointReply& reply) {
  return !reply.is_final && (reply.status == 0 || reply.status == 408 || reply.status == 409 ||
                             reply.status == 429 || reply.status >= 500);
}

nlohmann::json ask_with_retries(const AgentSettings& settings, const std::string& key,
                                const nlohmann::json& request, int line) {
  using std::chrono::milliseconds;
  const auto deadline = Clock::now() + milliseconds(request.at("time_ms").get<int64_t>());
  const auto time_left = [&] { return std::chrono::ceil<milliseconds>(deadline - Clock::now()); };
  for (uint64_t retries = 0;; ++retries) {
    const EndpointReply reply = post_chat_request(settings, key, request.at("body"),
                                                  std::min(settings.reply_time, time_left()));
    const milliseconds backoff(common::random_between(375, 500) << std::min<uint64_t>(retries, 6));
    const milliseconds wait =
        parse_retry_after(reply.retry_after, std::chrono::system_clock::now()).value_or(backoff);
    pollfd hang_up{line, POLLIN, 0};
    if (!is_worth_a_retry(reply) || retries == settings.retries || wait >= time_left() ||
        ::poll(&hang_up, 1, static_cast<int>(wait.count())) != 0) {
      return {{"status", reply.status},
              {"body", without_endpoint_key(reply, key)},
              {"retries", retries}};
    }
  }
}

void die_with_parent(pid_t parent) {
  if (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != parent) {
    ::_exit(1);
  }
}

/// Gives each line a process of its own.
[[noreturn]] void answer_key_holder_lines(const AgentSettings& settings, const std::string& key,
                                          int listener) {
  const pid_t key_holder = ::getpid();
  ::signal(SIGCHLD, SIG_IGN);
  while (true) {
    const common::UniqueFd line(::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
    if (!line && errno != EINTR && errno != ECONNABORTED) {
      ::_exit(1);
    }
    ucred caller{};
    socklen_t size = sizeof caller;
    if (::getsockopt(line.get(), SOL_SOCKET, SO_PEERCRED, &caller, &size) != 0 ||
        caller.uid != ::geteuid() || ::fork() != 0) {
      continue;
    }
    die_with_parent(key_holder);
    common::LineReader requests(line.get(), 8 * kLargestChatMessage);
    while (const auto request = requests.next()) {
      const auto answer =
          ask_with_retries(settings, key, nlohmann::json::parse(*request), line.get());
      common::write_all(line.get(), chat_text(answer) + "\n");
    }
    ::_exit(0);
  }
}

[[noreturn]] void hold_key(const AgentSettings& settings, const std::string& socket_name,
                           int report) {
  constexpr int kReport = 3;
  ::setsid();
  ::prctl(PR_SET_DUMPABLE, 0);
  try {
    // First, since the file may be a descriptor, as in <(command).
    const std::string key = read_endpoint_key(settings);
    report = common::check(::dup2(report, kReport), "copy a descriptor");
    ::syscall(SYS_close_range, kReport + 1U, ~0U, 0U);
    const auto listener = common::own(::socket(AF_UNIX, SOCK_STREAM, 0), "make a socket");
    const auto address = common::SocketAddress::unix_abstract(socket_name);
    common::check(::bind(listener.get(), address.get(), address.size()), "name a socket");
    common::check(::listen(listener.get(), 128), "listen on a socket");
    common::write_all(report, kKeyHolderIsReady);
    ::close(std::exchange(report, -1));
    answer_key_holder_lines(settings, key, listener.get());
  } catch (const std::exception& error) {
    ::_exit(::write(report, error.what(), std::strlen(error.what())) < 0 ? 2 : 1);
  }
}

}  // namespace

std::optional<std::chrono::milliseconds> parse_retry_after(
    const std::string& field, std::chrono::system_clock::time_point now) {
  constexpr uint64_t kLongestWait = 1'000'000;
  if (const auto seconds = common::parse_count(field)) {
    return std::chrono::seconds(std::min(*seconds, kLongestWait));
  }
  std::tm date{};
  if (::strptime(field.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &date) == nullptr) {
    return std::nullopt;
  }
  return std::chrono::seconds(
      std::max<int64_t>(::timegm(&date) - std::chrono::system_clock::to_time_t(now), 0));
}

KeyHolder::KeyHolder(const AgentSettings& settings)
    : socket_name_("sandproof-key-holder-" + common::random_hex(12)) {
  common::Pipe report;
  const pid_t harness = ::getpid();
  pid_ = common::check(::fork(), "start a process for the endpoint");
  if (pid_ == 0) {
    die_with_parent(harness);
    hold_key(settings, socket_name_, report.writer.get());
  }
  report.writer.reset();
  if (char* value = std::getenv(settings.key_variable.c_str())) {
    ::explicit_bzero(value, std::strlen(value));
  }
  if (const std::string told = common::read_up_to(report.reader.get(), 4096);
      told != kKeyHolderIsReady) {
    TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
    throw common::InputError(
        told.empty() ? "the process for the endpoint died" : told,
        "put the key, and nothing else, in the file or variable that you name");
  }
}

KeyHolder::~KeyHolder() {
  ::kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

common::UniqueFd KeyHolder::dial() const {
  auto line = common::own(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket");
  const auto address = common::SocketAddress::unix_abstract(socket_name_);
  common::check(::connect(line.get(), address.get(), address.size()),
                "reach the process that talks to the endpoint");
  return line;
}

}  // namespace sandproof
