#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "harness/core/system/redaction.h"
#include "harness/drivers/adapter/messages.h"

namespace sandproof::adapter {

/// One `exec`, as its events tell it.
struct Command {
  std::string sandbox;
  /// Either may be empty.
  BytesHandler on_stdout;
  BytesHandler on_stderr;
  std::optional<ExitEvent> exit;
  /// The reply, if the adapter would not launch it.
  std::optional<Reply> rejection;

  [[nodiscard]] bool is_over() const { return exit || rejection; }
};

/// A running adapter, which is killed with this object and no sooner.
///
/// Requests queue up, and each goes out when the one before has its reply. The first breach of the
/// protocol is kept, and thrown as an Error by every later wait.
class Connection {
 public:
  explicit Connection(const LaunchContext& context);

  /// Waits for the reply, which may be an error. Throws Trouble at the deadline.
  Reply ask(const Request& request, Clock::time_point deadline);
  /// As ask(), for a line that is no request, so that the reply has no id.
  Reply ask_verbatim(const std::string& line, Clock::time_point deadline);
  /// Does not wait. An error in reply counts as a breach.
  void post(const Request& request);
  /// Posts `exec`; the command then gets its events.
  void launch(const std::shared_ptr<Command>& command, const std::vector<std::string>& argv);

  [[nodiscard]] bool is_idle() const { return exchanges_.empty(); }
  /// Runs the loop until `done`; false if the deadline came first.
  bool await(const std::function<bool()>& done, Clock::time_point deadline);
  /// Throws Error if the adapter has broken the protocol, or has ended unasked.
  void require_health();
  /// Stops reading for good, which leaves a flooding adapter blocked.
  void cut_off(const std::string& cause);

  // After either of these, nothing more is sent and the adapter is expected to end.
  void close_input();
  void signal(int number);
  [[nodiscard]] bool is_dismissed() const { return dismissed_; }
  /// Whether it has exited, and its last output has had time to arrive.
  bool has_ended();
  [[nodiscard]] std::string fate() const { return process_.fate(); }

 private:
  struct Exchange {
    std::string op;
    std::optional<uint64_t> id;
    std::string line;
    std::function<void(const Reply&)> on_reply;
  };

  Exchange exchange_for(const Request& request);
  void enqueue(Exchange exchange);
  Reply await_reply(Exchange exchange, Clock::time_point deadline);
  void take_bytes(std::string_view bytes);
  void take_line(std::string_view line);
  void take(const Reply& reply);
  void take(const OutputEvent& event);
  void take(const ExitEvent& event);
  std::deque<std::shared_ptr<Command>>::iterator running_in(const std::string& sandbox);
  void note_breach(const std::string& cause, std::string remedy);
  [[nodiscard]] std::string with_last_words(const std::string& cause) const;

  EventLoop& loop_;
  OutputLog own_errors_;
  std::string partial_line_;
  uint64_t last_id_ = 0;
  /// The first has been sent.
  std::deque<Exchange> exchanges_;
  std::deque<std::shared_ptr<Command>> running_;
  /// Bytes that bring the trial no further: standard error, and all that follows a breach.
  uint64_t noise_ = 0;
  std::optional<common::Error> breach_;
  bool dismissed_ = false;
  std::optional<Clock::time_point> exit_seen_;
  ChildProcess process_;
};

}  // namespace sandproof::adapter
