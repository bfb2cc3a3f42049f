#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "reference-sandbox/egress/rules/address.h"

namespace egress {

/// A host in the one form that is matched, resolved, logged and sent on.
class Host {
 public:
  /// Accepts a DNS name in ASCII (any case, one trailing dot), four decimal numbers, or IPv6 in
  /// brackets. Nothing for all else, including each other way to spell an IPv4 address.
  static std::optional<Host> parse(std::string_view text);

  /// Lower case, with no trailing dot and no brackets.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// As it stands in a URL.
  [[nodiscard]] std::string in_url() const;
  /// Set if the host is an address and not a name.
  [[nodiscard]] const std::optional<Address>& address() const { return address_; }

  bool operator==(const Host&) const = default;

 private:
  Host(std::string name, std::optional<Address> address)
      : name_(std::move(name)), address_(address) {}

  std::string name_;
  std::optional<Address> address_;
};

/// One host, or "*.name" for all names below that one, at any depth, but not the name itself.
class HostPattern {
 public:
  static std::optional<HostPattern> parse(std::string_view text);
  [[nodiscard]] bool matches(const Host& host) const;

 private:
  HostPattern(Host base, bool below) : base_(std::move(base)), below_(below) {}

  Host base_;
  bool below_;
};

struct Endpoint {
  Host host;
  uint16_t port;

  bool operator==(const Endpoint&) const = default;
};

}  // namespace egress
