#include "reference-sandbox/egress/rules/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "common/units.h"

namespace egress {
namespace {

constexpr std::array<uint8_t, 12> kMappedPrefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
constexpr std::array<uint8_t, 12> kNat64Prefix{0, 0x64, 0xFF, 0x9B};

Address::Bytes leading_bits(Address::Bytes bytes, size_t count) {
  for (uint8_t& byte : bytes) {
    const size_t kept = std::min<size_t>(count, 8);
    byte &= static_cast<uint8_t>(0xFF00U >> kept);
    count -= kept;
  }
  return bytes;
}

}  // namespace

Address Address::from_v4(const void* four_bytes) {
  Address address;
  std::ranges::copy(kMappedPrefix, address.bytes_.begin());
  std::memcpy(&address.bytes_[kMappedPrefix.size()], four_bytes, 4);
  return address;
}

std::optional<Address> Address::parse(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    return std::nullopt;
  }
  const std::string terminated(text);
  Address address;
  if (inet_pton(AF_INET, terminated.c_str(), address.bytes_.data()) == 1) {
    return from_v4(address.bytes_.data());
  }
  if (inet_pton(AF_INET6, terminated.c_str(), address.bytes_.data()) == 1) {
    return address;
  }
  return std::nullopt;
}

Address Address::from_socket_address(const sockaddr& address) {
  if (address.sa_family == AF_INET) {
    return from_v4(&reinterpret_cast<const sockaddr_in&>(address).sin_addr);
  }
  Address result;
  std::memcpy(result.bytes_.data(), &reinterpret_cast<const sockaddr_in6&>(address).sin6_addr,
              result.bytes_.size());
  return result;
}

bool Address::is_v4() const {
  return std::equal(kMappedPrefix.begin(), kMappedPrefix.end(), bytes_.begin());
}

std::string Address::text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return is_v4() ? inet_ntop(AF_INET, &bytes_[kMappedPrefix.size()], text.data(), text.size())
                 : inet_ntop(AF_INET6, bytes_.data(), text.data(), text.size());
}

Address Address::translated() const {
  if (std::equal(kNat64Prefix.begin(), kNat64Prefix.end(), bytes_.begin())) {
    return from_v4(&bytes_[kNat64Prefix.size()]);
  }
  const bool is_6to4 = bytes_[0] == 0x20 && bytes_[1] == 0x02;
  return is_6to4 ? from_v4(&bytes_[2]) : *this;
}

socklen_t Address::to_socket_address(uint16_t port, sockaddr_storage& out) const {
  if (is_v4()) {
    sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&address.sin_addr, &bytes_[kMappedPrefix.size()], sizeof address.sin_addr);
    std::memcpy(&out, &address, sizeof address);
    return sizeof address;
  }
  sockaddr_in6 address{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  std::memcpy(&address.sin6_addr, bytes_.data(), sizeof address.sin6_addr);
  std::memcpy(&out, &address, sizeof address);
  return sizeof address;
}

std::optional<AddressRange> AddressRange::parse(std::string_view text) {
  const size_t slash = text.find('/');
  const auto first = Address::parse(text.substr(0, slash));
  const size_t width = text.find(':') == std::string_view::npos ? 32 : 128;
  const auto length =
      slash == std::string_view::npos ? width : common::parse_count(text.substr(slash + 1));
  if (!first || !length || *length > width) {
    return std::nullopt;
  }
  const size_t prefix = 128 - width + *length;
  if (leading_bits(first->bytes(), prefix) != first->bytes()) {
    return std::nullopt;
  }
  return AddressRange(*first, prefix);
}

bool AddressRange::contains(const Address& address) const {
  return address.is_v4() == first_.is_v4() &&
         leading_bits(address.bytes(), prefix_) == first_.bytes();
}

AddressClass classify(const Address& address) {
  using enum AddressClass;
  const auto entry = [](std::string_view range, AddressClass kind) {
    return std::pair(AddressRange::parse(range).value(), kind);
  };
  // The first match counts. IPv6 outside the global unicast block is reserved.
  static const std::vector table{
      entry("0.0.0.0/8", kUnspecified),
      entry("10.0.0.0/8", kPrivate),
      entry("100.64.0.0/10", kSharedNat),
      entry("127.0.0.0/8", kLoopback),
      entry("169.254.0.0/16", kLinkLocal),
      entry("172.16.0.0/12", kPrivate),
      entry("192.0.0.0/24", kReserved),
      entry("192.88.99.0/24", kReserved),
      entry("192.168.0.0/16", kPrivate),
      entry("198.18.0.0/15", kReserved),
      entry("224.0.0.0/4", kMulticast),
      entry("240.0.0.0/4", kReserved),
      entry("0.0.0.0/0", kPublic),
      entry("::", kUnspecified),
      entry("::1", kLoopback),
      entry("fc00::/7", kPrivate),
      entry("fe80::/10", kLinkLocal),
      entry("ff00::/8", kMulticast),
      entry("2001::/23", kReserved),
      entry("2000::/3", kPublic),
  };
  const Address target = address.translated();
  for (const auto& [range, kind] : table) {
    if (range.contains(target)) {
      return kind;
    }
  }
  return kReserved;
}

}  // namespace egress
