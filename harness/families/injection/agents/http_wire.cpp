#include "harness/families/injection/agents/http_wire.h"

// clang-format off
#include <utility>  // Before Asio, which forgets it in Boost 1.81.
// clang-format on

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>

#include "common/socket_address.h"
#include "common/units.h"

namespace sandproof {
namespace {

namespace beast_http = boost::beast::http;
namespace asio_ssl = boost::asio::ssl;
using WireFailure = boost::system::error_code;
using WireHandler = std::function<void(const WireFailure&, size_t)>;

/// Only asynchronous operations heed a stream's time limit.
void await_wire(boost::asio::io_context& context, const std::function<void(WireHandler)>& start) {
  WireFailure failure;
  start([&failure](const WireFailure& result, size_t /*bytes*/) { failure = result; });
  context.restart();
  context.run();
  if (failure) {
    throw boost::system::system_error(failure);
  }
}

template <typename Transport>
EndpointReply exchange_on_wire(boost::asio::io_context& context, Transport& stream,
                               const beast_http::request<beast_http::string_body>& request) {
  await_wire(context,
             [&](WireHandler done) { beast_http::async_write(stream, request, std::move(done)); });
  boost::beast::flat_buffer buffer;
  beast_http::response_parser<beast_http::string_body> parser;
  parser.body_limit(kLargestChatMessage);
  parser.header_limit(64 * common::kKiB);
  // By itself, or Beast overlooks a Content-Length above the limit.
  await_wire(context, [&](WireHandler done) {
    beast_http::async_read_header(stream, buffer, parser, std::move(done));
  });
  await_wire(context, [&](WireHandler done) {
    beast_http::async_read(stream, buffer, parser, std::move(done));
  });
  auto& reply = parser.get();
  return {reply.result_int(), std::move(reply.body()),
          std::string(reply[beast_http::field::retry_after])};
}

EndpointReply exchange_over_tls(boost::asio::io_context& context, boost::beast::tcp_stream& plain,
                                const AgentSettings& settings,
                                const beast_http::request<beast_http::string_body>& request) {
  asio_ssl::context tls(asio_ssl::context::tls_client);
  SSL_CTX_set_min_proto_version(tls.native_handle(), TLS1_2_VERSION);
  settings.ca_file.empty() ? tls.set_default_verify_paths()
                           : tls.load_verify_file(settings.ca_file);
  tls.set_verify_mode(asio_ssl::verify_peer);
  asio_ssl::stream<boost::beast::tcp_stream&> stream(plain, tls);
  SSL* session = stream.native_handle();
  const std::string& host = settings.endpoint->host;
  const bool is_named =
      common::SocketAddress::ip(host)
          ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) == 1
          : SSL_set1_host(session, host.c_str()) == 1 &&
                SSL_set_tlsext_host_name(session, host.c_str()) == 1;
  if (!is_named) {
    return {.body = "its name cannot be verified", .is_final = true};
  }
  try {
    await_wire(context, [&](const WireHandler& done) {
      stream.async_handshake(asio_ssl::stream_base::client,
                             [done](const WireFailure& result) { done(result, 0); });
    });
  } catch (const boost::system::system_error&) {
    if (const long verdict = SSL_get_verify_result(session); verdict != X509_V_OK) {
      return {.body = std::string("its certificate is not trusted: ") +
                      X509_verify_cert_error_string(verdict),
              .is_final = true};
    }
    throw;
  }
  return exchange_on_wire(context, stream, request);
}

}  // namespace

EndpointReply post_chat_request(const AgentSettings& settings, const std::string& key,
                                const std::string& body, std::chrono::milliseconds patience) {
  const ChatEndpoint& endpoint = *settings.endpoint;
  beast_http::request<beast_http::string_body> request(
      beast_http::verb::post, endpoint.path + std::string(route_of(settings.api)), 11, body);
  request.set(beast_http::field::host, endpoint.authority);
  request.set(beast_http::field::content_type, "application/json");
  request.set(beast_http::field::user_agent, "sandproof");
  request.set(beast_http::field::accept_encoding, "identity");
  const bool is_messages = settings.api == ModelApi::messages;
  if (is_messages) {
    request.set("anthropic-version", "2023-06-01");
  }
  if (!key.empty()) {
    request.set(is_messages ? "x-api-key" : "Authorization", is_messages ? key : "Bearer " + key);
  }
  request.keep_alive(false);
  request.prepare_payload();
  try {
    boost::asio::io_context context(1);
    const auto addresses =
        boost::asio::ip::tcp::resolver(context).resolve(endpoint.host, endpoint.port);
    boost::beast::tcp_stream stream(context);
    stream.expires_after(patience);
    await_wire(context, [&](const WireHandler& done) {
      stream.async_connect(addresses,
                           [done](const WireFailure& result, const auto&) { done(result, 0); });
    });
    return endpoint.is_tls ? exchange_over_tls(context, stream, settings, request)
                           : exchange_on_wire(context, stream, request);
  } catch (const boost::system::system_error& error) {
    if (error.code() == beast_http::error::body_limit) {
      return {.body = "its reply is larger than " + common::format_bytes(kLargestChatMessage),
              .is_final = true};
    }
    return {.body = error.code() == boost::beast::error::timeout
                        ? "no whole reply came within " + common::format_duration(patience)
                        : error.code().message()};
  }
}

}  // namespace sandproof
