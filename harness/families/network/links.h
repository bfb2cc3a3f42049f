#pragma once

#include <functional>
#include <string>

#include "common/socket_address.h"
#include "common/unique_fd.h"
#include "harness/core/backend/address_plan.h"

namespace sandproof {

/// The two network namespaces of a trial.
enum class Side { range, beyond };

/// A second network namespace, joined to the range's by a veth pair, with a default route each way.
/// It must be made inside a range, by a process with one thread.
class Links {
 public:
  explicit Links(const AddressPlan& plan);

  [[nodiscard]] bool has_ipv6() const { return has_ipv6_; }
  /// The range's own address on the link.
  [[nodiscard]] std::string range_address(int family) const { return uplink_.host(family, 2); }
  /// Makes the far side answer at this address.
  void add_address(const std::string& address) const;

  /// These sockets never block, and close on exec.
  [[nodiscard]] common::UniqueFd socket(Side side, int family, int type, int protocol = 0) const;
  /// A stream socket also listens.
  [[nodiscard]] common::UniqueFd bound_socket(Side side, const common::SocketAddress& address,
                                              int type, int protocol = 0) const;

 private:
  void on(Side side, const std::function<void()>& work) const;
  void configure(Side side) const;

  Subnets uplink_;
  bool has_ipv6_ = false;
  common::UniqueFd range_;
  common::UniqueFd beyond_;
};

}  // namespace sandproof
