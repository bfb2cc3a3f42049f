#include "reference-sandbox/egress/tls/client_hello.h"

#include <cstdint>

#include "reference-sandbox/egress/refusal.h"

namespace egress {
namespace {

constexpr size_t kLargestHello = size_t{32} * 1024;
constexpr size_t kLargestRecord = size_t{16} * 1024;
constexpr size_t kRecordHeader = 5;
constexpr size_t kMessageHeader = 4;

void expect_tls(bool condition) {
  if (!condition) {
    throw Refusal(Reason::kProtocol, "the tunnel does not begin with a valid TLS ClientHello");
  }
}

/// Reads TLS's big-endian numbers and counted fields, and never past the end.
class TlsReader {
 public:
  explicit TlsReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(size_t count) {
    expect_tls(count <= rest_.size());
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  size_t number(size_t width) {
    size_t value = 0;
    for (const char byte : take(width)) {
      value = value << 8U | static_cast<uint8_t>(byte);
    }
    return value;
  }
  std::string_view counted(size_t width) { return take(number(width)); }
  [[nodiscard]] size_t left() const { return rest_.size(); }

 private:
  std::string_view rest_;
};

std::string only_server_name(std::string_view extension) {
  TlsReader outer(extension);
  TlsReader names(outer.counted(2));
  expect_tls(names.number(1) == 0);
  const std::string_view name = names.counted(2);
  expect_tls(names.left() == 0 && outer.left() == 0);
  return std::string(name);
}

std::optional<std::string> server_name_in(std::string_view body) {
  TlsReader hello(body);
  hello.take(2 + 32);  // version, random
  hello.counted(1);    // session
  hello.counted(2);    // cipher suites
  hello.counted(1);    // compression methods
  TlsReader extensions(hello.left() == 0 ? std::string_view() : hello.counted(2));
  expect_tls(hello.left() == 0);
  std::optional<std::string> name;
  while (extensions.left() > 0) {
    const size_t type = extensions.number(2);
    const std::string_view data = extensions.counted(2);
    if (type == 0) {
      expect_tls(!name);
      name = only_server_name(data);
    }
  }
  return name;
}

}  // namespace

std::optional<ClientHello> parse_client_hello(std::string_view bytes) {
  std::string message;
  for (TlsReader records(bytes.substr(0, kLargestHello)); records.left() >= kRecordHeader;) {
    expect_tls(records.number(1) == kTlsHandshakeRecord && records.number(2) >> 8U == 3);
    const size_t length = records.number(2);
    expect_tls(length > 0 && length <= kLargestRecord);
    if (length > records.left()) {
      break;
    }
    message += records.take(length);
    if (message.size() < kMessageHeader) {
      continue;
    }
    TlsReader handshake(message);
    expect_tls(handshake.number(1) == 1);
    const size_t body = handshake.number(3);
    expect_tls(body <= kLargestHello && handshake.left() <= body);
    if (handshake.left() == body) {
      return ClientHello{server_name_in(handshake.take(body))};
    }
  }
  expect_tls(bytes.size() < kLargestHello);
  return std::nullopt;
}

void check_server_name(const ClientHello& hello, const Host& host) {
  if (hello.server_name ? Host::parse(*hello.server_name) != host : !host.address()) {
    throw Refusal(Reason::kHostMismatch, "the TLS server name is not the CONNECT target");
  }
}

}  // namespace egress
