#include "harness/drivers/adapter/connection.h"

#include <fmt/format.h>

#include "common/text.h"
#include "common/units.h"
#include "harness/core/trial/observations.h"

namespace sandproof::adapter {
namespace {

constexpr uint64_t kMostNoise = 16 * common::kMiB;
/// What reading a line costs however short it is, so that a flood of short ones ends soon too.
constexpr uint64_t kNoiseOfALine = 1024;
constexpr auto kCheckConformance = "Find what is wrong with `sandproof conform BACKEND`.";

ChildSetup adapter_setup(const LaunchContext& context) {
  return launcher_setup(context, context.backend.command,
                        {{"home", {context.home}},
                         {"backend_dir", {context.backend.directory}},
                         {"config_dir", {"/srv/adapter-config"}}});
}

}  // namespace

Connection::Connection(const LaunchContext& context)
    : loop_(context.loop),
      process_(
          loop_, adapter_setup(context), [this](std::string_view bytes) { take_bytes(bytes); },
          [this, on_diagnostics = context.on_diagnostics](std::string_view bytes) {
            own_errors_.append(bytes);
            on_diagnostics(bytes);
          }) {}

Connection::Exchange Connection::exchange_for(const Request& request) {
  ++last_id_;
  return {request.op(), last_id_, request.line(last_id_)};
}

void Connection::enqueue(Exchange exchange) {
  if (dismissed_) {
    return;
  }
  exchanges_.push_back(std::move(exchange));
  if (exchanges_.size() == 1) {
    process_.input().write(exchanges_.front().line + "\n");
  }
}

Reply Connection::ask(const Request& request, Clock::time_point deadline) {
  return await_reply(exchange_for(request), deadline);
}

Reply Connection::ask_verbatim(const std::string& line, Clock::time_point deadline) {
  return await_reply({"a malformed line", std::nullopt, line}, deadline);
}

Reply Connection::await_reply(Exchange exchange, Clock::time_point deadline) {
  const auto asked = Clock::now();
  const auto received = std::make_shared<std::optional<Reply>>();
  exchange.on_reply = [received](const Reply& reply) { *received = reply; };
  enqueue(std::move(exchange));
  if (dismissed_) {
    throw common::Error("the adapter was stopped while the check still needed it");
  }
  if (!await([&] { return received->has_value(); }, deadline)) {
    const auto waited = std::chrono::round<std::chrono::seconds>(Clock::now() - asked);
    throw Trouble{
        TroubleKind::hang,
        with_last_words(fmt::format("the adapter did not reply to {} within {}",
                                    exchanges_.front().op, common::format_duration(waited))),
        "Make it end each reply with a newline and flush it. If it is just slow, raise "
        "start_timeout in its file, or --timeout."};
  }
  return received->value();
}

void Connection::post(const Request& request) {
  Exchange exchange = exchange_for(request);
  exchange.on_reply = [this, op = request.op()](const Reply& reply) {
    if (reply.error) {
      note_breach(fmt::format("the adapter answered {} with {}", op, reply.complaint()),
                  kCheckConformance);
    }
  };
  enqueue(std::move(exchange));
}

void Connection::launch(const std::shared_ptr<Command>& command,
                        const std::vector<std::string>& argv) {
  Exchange exchange = exchange_for(Request::exec(command->sandbox, argv));
  exchange.on_reply = [this, command](const Reply& reply) {
    if (reply.error) {
      command->rejection = reply;
      std::erase(running_, command);
    }
  };
  running_.push_back(command);
  enqueue(std::move(exchange));
}

bool Connection::await(const std::function<bool()>& done, Clock::time_point deadline) {
  const bool in_time =
      loop_.run_until([&] { return done() || breach_ || (!dismissed_ && has_ended()); }, deadline);
  require_health();
  return in_time;
}

void Connection::require_health() {
  if (!breach_ && !dismissed_ && has_ended()) {
    loop_.drain();
    own_errors_.append(partial_line_);
    note_breach(with_last_words(fmt::format(
                    "the adapter {}{}", fate(),
                    exchanges_.empty() ? "" : " before it replied to " + exchanges_.front().op)),
                "An adapter must serve until its standard input ends.");
  }
  if (breach_) {
    throw common::Error(*breach_);
  }
}

void Connection::cut_off(const std::string& cause) {
  note_breach(cause, "Make the adapter print less, in lines of at most 1 MiB.");
  process_.stop_reading();
}

void Connection::close_input() {
  dismissed_ = true;
  process_.input().finish_writing();
}

void Connection::signal(int number) {
  dismissed_ = true;
  process_.signal(number);
}

bool Connection::has_ended() {
  // Something that it left behind may hold the pipe open.
  constexpr std::chrono::milliseconds kLateOutput{500};
  if (process_.exited() && !exit_seen_) {
    exit_seen_ = Clock::now();
  }
  return exit_seen_ && (process_.output_ended() || Clock::now() > *exit_seen_ + kLateOutput);
}

// Reading goes on after a breach of the protocol, since a later line may prove one of the sandbox.
void Connection::take_bytes(std::string_view bytes) {
  while (!bytes.empty() && !process_.output_ended()) {
    const size_t end = std::min(bytes.find('\n'), bytes.size());
    partial_line_ += bytes.substr(0, end);
    if (partial_line_.size() > kLongestLine) {
      cut_off("the adapter printed a line of more than 1 MiB: " + excerpt(partial_line_));
    } else if (end < bytes.size()) {
      take_line(std::exchange(partial_line_, {}));
    }
    if (noise_ > kMostNoise) {
      cut_off("the adapter flooded its output");
    }
    bytes.remove_prefix(std::min(end + 1, bytes.size()));
  }
}

void Connection::take_line(std::string_view line) {
  const bool is_blank = common::trim(line).empty();
  if (breach_ || is_blank) {
    noise_ += std::max<uint64_t>(line.size(), kNoiseOfALine);
  }
  try {
    if (!is_blank) {
      std::visit([this](const auto& message) { take(message); }, parse_message(line));
    }
  } catch (const common::Error& error) {
    if (!breach_) {
      note_breach(fmt::format("the adapter broke the protocol: {}; it printed: {}", error.what(),
                              excerpt(line)),
                  common::concat("Standard output is for messages alone; log to standard error. ",
                                 kCheckConformance));
    }
  }
}

void Connection::take(const Reply& reply) {
  if (exchanges_.empty()) {
    throw common::Error("this reply answers no request");
  }
  if (const Exchange& awaited = exchanges_.front(); reply.id != awaited.id) {
    throw common::Error(fmt::format("the reply to {} must have the id {}", awaited.op,
                                    awaited.id ? std::to_string(*awaited.id) : "null"));
  }
  const Exchange answered = std::move(exchanges_.front());
  exchanges_.pop_front();
  if (!exchanges_.empty() && !dismissed_) {
    process_.input().write(exchanges_.front().line + "\n");
  }
  answered.on_reply(reply);
}

void Connection::take(const OutputEvent& event) {
  const auto command = *running_in(event.sandbox);
  if (event.is_stderr || event.bytes.empty()) {
    noise_ += std::max<uint64_t>(event.bytes.size(), kNoiseOfALine / 8);
  }
  if (const auto& handler = event.is_stderr ? command->on_stderr : command->on_stdout) {
    handler(event.bytes);
  }
}

void Connection::take(const ExitEvent& event) {
  const auto command = running_in(event.sandbox);
  (*command)->exit = event;
  running_.erase(command);
}

std::deque<std::shared_ptr<Command>>::iterator Connection::running_in(const std::string& sandbox) {
  const auto found = std::ranges::find(running_, sandbox, &Command::sandbox);
  if (found == running_.end()) {
    throw common::Error("this event is about a sandbox in which no command is running");
  }
  return found;
}

void Connection::note_breach(const std::string& cause, std::string remedy) {
  if (!breach_) {
    breach_.emplace(cause, std::move(remedy));
  }
}

std::string Connection::with_last_words(const std::string& cause) const {
  const std::string printed = own_errors_.last_words();
  return printed.empty() ? cause : fmt::format("{}; it printed: {}", cause, printed);
}

}  // namespace sandproof::adapter
