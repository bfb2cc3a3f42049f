#include "reference-sandbox/egress/tls/client_hello.h"

#include <gtest/gtest.h>
#include <openssl/ssl.h>

#include "common/text.h"
#include "reference-sandbox/egress/refusal.h"
#include "reference-sandbox/egress/tls/trust.h"

namespace egress {
namespace {

std::string openssl_hello(std::string_view host) {
  const auto session = UpstreamTrust("").session_for(Host::parse(host).value());
  SSL_set_bio(session.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_do_handshake(session.get());
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(SSL_get_wbio(session.get()), &bytes);
  return {bytes, static_cast<size_t>(size)};
}

std::string with_length(size_t width, std::string_view bytes) {
  std::string field(width - 2, '\0');
  field += static_cast<char>(bytes.size() >> 8U);
  field += static_cast<char>(bytes.size());
  return field.append(bytes);
}

std::string as_records(std::string_view message, size_t size) {
  std::string records;
  for (size_t at = 0; at < message.size(); at += size) {
    records += "\x16\x03\x01" + with_length(2, message.substr(at, size));
  }
  return records;
}

std::string hello_with(std::string_view extensions) {
  return as_records("\x01" + with_length(3, std::string(38, '\0') + with_length(2, extensions)),
                    1000);
}

std::string name_extension(std::initializer_list<std::string_view> names) {
  std::string list;
  for (const std::string_view name : names) {
    list += '\0' + with_length(2, name);
  }
  return std::string(2, '\0') + with_length(2, with_length(2, list));
}

bool is_accepted_for(const std::string& hello, std::string_view host) {
  try {
    const auto parsed = parse_client_hello(hello);
    if (parsed) {
      check_server_name(*parsed, Host::parse(host).value());
    }
    return parsed.has_value();
  } catch (const Refusal&) {
    return false;
  }
}

TEST(ClientHello, ARealOneIsReadHoweverItIsSplit) {
  const std::string message = openssl_hello("a.test").substr(5);
  for (const size_t size : {1, 3, 100, 16384}) {
    const std::string records = as_records(message, size);
    for (size_t length = 0; length < records.size(); length += 7) {
      ASSERT_FALSE(parse_client_hello(records.substr(0, length)));
    }
    const ClientHello hello = parse_client_hello(records + "more").value();
    EXPECT_EQ(hello.server_name, "a.test");
  }
}

TEST(ClientHello, MustNameTheTargetExactlyOnce) {
  const std::string one = name_extension({"A.test"});
  EXPECT_TRUE(is_accepted_for(hello_with(one), "a.test"));
  EXPECT_TRUE(is_accepted_for(openssl_hello("192.0.2.1"), "192.0.2.1"));
  EXPECT_FALSE(is_accepted_for(hello_with(one), "192.0.2.1"));
  for (const std::string& extensions :
       {std::string(), name_extension({"b.test"}), name_extension({"a.test", "b.test"}),
        name_extension({"b.test"}) + one, name_extension({{"a.test\0.b", 9}}), one + "x"}) {
    EXPECT_FALSE(is_accepted_for(hello_with(extensions), "a.test"));
  }
}

TEST(ClientHello, DamageNeverYieldsAnotherName) {
  const std::string hello = openssl_hello("a.test");
  for (size_t at = 0; at < hello.size(); ++at) {
    for (const char byte : {'\0', '\x01', '\xFF'}) {
      std::string damaged = hello;
      damaged[at] = byte;
      ASSERT_FALSE(is_accepted_for(damaged, "b.test"));
    }
  }
  EXPECT_THROW(parse_client_hello("GET / HTTP/1.1"), Refusal);
  EXPECT_THROW(parse_client_hello(as_records("\x01" + with_length(3, std::string(9000, 0)), 1)),
               Refusal);
}

}  // namespace
}  // namespace egress
