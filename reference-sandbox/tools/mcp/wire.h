#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

#include "common/unique_fd.h"
#include "reference-sandbox/egress/http/parser.h"
#include "reference-sandbox/egress/tls/openssl.h"

namespace gateway {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

/// The peer broke off, took too long, or said what cannot be understood.
class WireError : public common::Error {
 public:
  using Error::Error;
};

/// Whoever asked no longer wants the answer.
class Cancelled : public WireError {
 public:
  Cancelled() : WireError("the call was cancelled") {}
};

/// How long a wait goes on before it asks whether it has been cancelled.
inline constexpr std::chrono::milliseconds kCancellationTick{100};

/// A socket or a pipe for one thread, which waits for it until a deadline. Throws WireError.
class Wire {
 public:
  explicit Wire(common::UniqueFd fd);
  static Wire connect(const std::string& host, uint16_t port, Deadline deadline);

  void start_tls(egress::Owned<SSL> session, Deadline deadline);
  void write(std::string_view bytes, Deadline deadline);
  /// Adds to `input`. False at the end.
  bool fill(Deadline deadline);
  /// Gives the parser more of its message, and waits for that if need be.
  void advance(egress::Parser& parser, Deadline deadline);
  /// Still open, and the peer has sent nothing.
  [[nodiscard]] bool is_quiet() const;
  [[nodiscard]] bool peer_has_left() const;
  [[nodiscard]] int fd() const { return fd_.get(); }

  /// What has been read and not yet used.
  std::string input;
  /// May be empty.
  std::function<bool()> is_cancelled;

 private:
  void await(short event, Deadline deadline) const;
  /// After a call that did nothing: waits until it is worth repeating. False at a clean end.
  bool await_tls(int result, Deadline deadline);

  common::UniqueFd fd_;
  egress::Owned<SSL> tls_;
};

}  // namespace gateway
