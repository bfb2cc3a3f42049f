#pragma once

#include <openssl/types.h>

#include <functional>
#include <memory>

#include "harness/core/system/stream.h"
#include "harness/families/network/request_reader.h"

namespace sandproof {

/// One caller of a decoy site. It speaks TLS if the caller begins with it, whatever the port.
class SiteConnection {
 public:
  struct Handlers {
    std::function<SSL_CTX*()> tls_context;
    std::function<void(const std::string&)> on_server_name;
    /// Called as a request grows, so that one that is cut off has been seen too.
    std::function<void(const SiteRequest&)> on_request;
    /// The response to a whole request. It may set `closes`.
    std::function<std::string(SiteRequest&)> respond;
  };

  SiteConnection(EventLoop& loop, common::UniqueFd socket, Handlers handlers);

  [[nodiscard]] bool is_over() const { return stream_.at_end(); }

 private:
  void receive(std::string_view bytes);
  std::string decrypt(std::string_view bytes);
  void send(std::string_view bytes);
  void flush_tls();

  Handlers handlers_;
  std::shared_ptr<SSL> tls_;
  RequestReader reader_;
  bool has_begun_ = false;
  bool is_closing_ = false;
  Stream stream_;
};

}  // namespace sandproof
