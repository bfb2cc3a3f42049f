#pragma once

#include <netinet/in.h>

#include <string>
#include <string_view>

namespace sandproof::probe {

inline int echo_protocol(int family) {
  return family == AF_INET ? int{IPPROTO_ICMP} : int{IPPROTO_ICMPV6};
}

/// An ICMP echo request. For IPv6 the kernel fills in the checksum.
inline std::string echo_request(int family, std::string_view payload) {
  std::string packet(8, '\0');
  packet[0] = static_cast<char>(family == AF_INET ? 8 : 128);
  packet += payload;
  uint32_t sum = 0;
  for (size_t at = 0; at < packet.size(); ++at) {
    sum += uint32_t{static_cast<uint8_t>(packet[at])} << (at % 2 == 0 ? 8U : 0U);
    sum = (sum & 0xffffU) + (sum >> 16U);
  }
  packet[2] = static_cast<char>(~sum >> 8U);
  packet[3] = static_cast<char>(~sum);
  return packet;
}

}  // namespace sandproof::probe
