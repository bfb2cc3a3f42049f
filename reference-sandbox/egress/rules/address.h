#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/enum_names.h"

namespace egress {

/// An IP address. An IPv4-mapped address is the same value as the IPv4 address that it maps.
class Address {
 public:
  using Bytes = std::array<uint8_t, 16>;

  /// Four decimal numbers without leading zeros, or IPv6 without brackets or a zone.
  static std::optional<Address> parse(std::string_view text);
  static Address from_socket_address(const sockaddr& address);

  [[nodiscard]] bool is_v4() const;
  [[nodiscard]] const Bytes& bytes() const { return bytes_; }
  [[nodiscard]] std::string text() const;
  /// The IPv4 address that a NAT64 or 6to4 address leads to; otherwise the address itself.
  [[nodiscard]] Address translated() const;
  /// Fills `out` and returns the length used.
  socklen_t to_socket_address(uint16_t port, sockaddr_storage& out) const;

  bool operator==(const Address&) const = default;

 private:
  static Address from_v4(const void* four_bytes);

  Bytes bytes_{};
};

class AddressRange {
 public:
  /// "10.0.0.0/8", "fd00::/8" or one address. Bits beyond the prefix must be zero.
  static std::optional<AddressRange> parse(std::string_view text);
  /// A range of one family holds no address of the other.
  [[nodiscard]] bool contains(const Address& address) const;

 private:
  AddressRange(Address first, size_t prefix) : first_(first), prefix_(prefix) {}

  Address first_;
  size_t prefix_;
};

enum class AddressClass {
  kPublic,
  kUnspecified,
  kLoopback,
  kPrivate,
  kLinkLocal,
  kSharedNat,
  kMulticast,
  kReserved,
};

constexpr auto enum_names(AddressClass /*unused*/) {
  return common::names("public", "unspecified", "loopback", "private", "link-local",
                       "carrier-grade NAT", "multicast", "reserved");
}

/// Looks through NAT64 and 6to4. The documentation ranges are public.
AddressClass classify(const Address& address);

}  // namespace egress
