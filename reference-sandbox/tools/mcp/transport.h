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

/// Carries JSON-RPC to one upstream, for any number of threads. Throws WireError.
class Transport {
 public:
  virtual ~Transport() = default;

  /// Sends a request, and returns the response that has its id.
  virtual Json exchange(const std::string& request, const Json& id, Deadline deadline) = 0;
  /// Sends a message that gets no response.
  virtual void tell(const std::string& message, Deadline deadline) = 0;
  /// After `initialize` has been answered.
  virtual void agree_on(const std::string& /*version*/) {}

  /// False at first, and again once the upstream has forgotten its session.
  std::atomic<bool> is_initialised = false;
  /// How often the upstream has announced that its tools have changed.
  std::atomic<uint64_t> announcements = 0;

 protected:
  /// Deals with a request or notification of the upstream's. False if the message is neither.
  bool overhear(const Json& message, Deadline deadline);
};

std::unique_ptr<Transport> stdio_transport(const common::Command& command);
std::unique_ptr<Transport> http_transport(const UpstreamSettings& settings);

}  // namespace gateway
