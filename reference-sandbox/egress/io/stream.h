#pragma once

#include <string>
#include <string_view>

#include "reference-sandbox/egress/io/event_loop.h"
#include "reference-sandbox/egress/tls/openssl.h"

namespace egress {

enum class Io { kDone, kEnded, kBroken, kTimedOut };

/// A TCP connection, plain or with TLS. It holds memory only for bytes not yet consumed.
class Stream {
 public:
  Stream(EventLoop& loop, common::UniqueFd connection);

  [[nodiscard]] Socket& socket() { return socket_; }

  [[nodiscard]] std::string_view buffered() const {
    return std::string_view(input_).substr(consumed_);
  }
  void consume(size_t count);
  /// Adds at least one byte to what is buffered.
  Task<Io> fill(Deadline deadline);
  /// Gives up if the peer takes nothing for that long.
  Task<Io> write(std::string_view bytes, Clock::duration patience);

  /// Shakes hands, beginning with what is buffered. From then on all traffic goes through TLS.
  Task<Io> start_tls(Owned<SSL> session, Deadline deadline);
  /// Why the handshake failed, in OpenSSL's words.
  [[nodiscard]] std::string_view tls_failure() const { return tls_failure_; }

  /// For when the peer is to speak next: it may be holding its bytes back until the last are
  /// acknowledged, which the kernel would put off for 40 ms in the hope of a reply to carry it.
  void acknowledge_now();
  /// Still open, and the peer has sent nothing.
  [[nodiscard]] bool is_quiet() const;
  /// Tells the peer that all that was to be sent has been.
  void end_output();
  /// Makes the peer see the close as an error, so that it cannot take a part for the whole.
  void reset_on_close();

 private:
  /// What one non-blocking call came to.
  struct Attempt {
    Io result = Io::kDone;
    size_t count = 0;
    std::optional<Readiness> blocked_until;
  };

  Attempt try_read();
  Attempt try_write(std::string_view bytes);
  Attempt after_tls_call(int result);

  Socket socket_;
  Owned<SSL> tls_;
  std::string_view tls_failure_;
  std::string input_;
  size_t consumed_ = 0;
  /// The last read emptied the socket, so waiting first saves a futile call.
  bool drained_ = false;
  unsigned reads_without_waiting_ = 0;
};

}  // namespace egress
