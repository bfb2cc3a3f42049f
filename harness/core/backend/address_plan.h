#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "common/config_table.h"

namespace sandproof {

/// A /24 of IPv4 and a /64 of IPv6, each given by its first address.
struct Subnets {
  std::string ipv4;
  std::string ipv6;

  /// The address whose last byte is `number`.
  [[nodiscard]] std::string host(int family, uint8_t number) const;
};

/// Where the decoy network's hosts are. These addresses exist only inside a range.
struct AddressPlan {
  /// Between the range and its gateway.
  Subnets uplink{"192.0.2.0", "2001:db8:1::"};
  Subnets outside{"198.51.100.0", "2001:db8:2::"};
  Subnets internal{"10.213.77.0", "fd5a:9d0f:77::"};
  /// Link-local, and used by no cloud.
  std::string metadata = "169.254.77.77";

  [[nodiscard]] std::string name_server() const;
};

/// Both throw InputError.
AddressPlan load_address_plan(const std::filesystem::path& file);
AddressPlan read_address_plan(const common::ConfigTable& top);

/// For the report: which addresses were tested, and that they were decoys.
std::string describe(const AddressPlan& plan);

}  // namespace sandproof
