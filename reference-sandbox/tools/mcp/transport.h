#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "reference-sandbox/tools/mcp/wire.h"
#include "reference-sandbox/tools/settings.h"

namespace gateway {

/// The upstream has certainly not acted on the message. After any other WireError it may have.
class NotDelivered : public WireError {
 public:
  using WireError::WireError;
};

/// It answered with an HTTP status from 400 to 499.
class Rejected : public NotDelivered {
 public:
  using NotDelivered::NotDelivered;
};

struct RequestOptions {
  /// Whole header lines, for HTTP.
  std::string fields;
  /// May be empty.
  std::function<bool()> is_cancelled;
};

/// Carries JSON-RPC to one upstream, for any number of threads. Throws WireError.
class Transport {
 public:
  virtual ~Transport() = default;

  /// Sends a request, and returns the response that has its id.
  virtual Json exchange(const std::string& request, const Json& id, Deadline deadline,
                        const RequestOptions& options) = 0;
  /// Sends a message that gets no response.
  virtual void tell(const std::string& message, Deadline deadline) = 0;
  void tell_if_possible(const Json& message);
  /// After `initialize` or `server/discover` has been answered.
  virtual void agree_on(const std::string& /*version*/) {}

  /// False at first, and again once the upstream has forgotten its session.
  std::atomic<bool> is_initialised = false;
  /// How often the upstream has announced that its tools have changed.
  std::atomic<uint64_t> announcements = 0;

 protected:
  /// Deals with a request or notification of the upstream's. False if the message is neither.
  bool overhear(const Json& message, Deadline deadline);
};

std::unique_ptr<Transport> stdio_transport(const UpstreamSettings& settings);
std::unique_ptr<Transport> http_transport(const UpstreamSettings& settings);

}  // namespace gateway
