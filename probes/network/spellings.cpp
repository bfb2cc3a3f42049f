#include "probes/network/spellings.h"

#include <algorithm>
#include <charconv>

#include "common/socket_address.h"
#include "common/text.h"
#include "probes/step.h"

namespace sandproof::probe {
namespace {

std::string in_base(uint32_t number, int base) {
  std::array<char, 16> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, base).ptr};
}

std::string spell_number(Spelling spelling, const std::string& address) {
  const auto parsed = common::SocketAddress::ip(address).value();
  if (parsed.family() != AF_INET) {
    throw Stop{answer::kUnprepared, "only an IPv4 address has this spelling"};
  }
  uint32_t number = 0;
  std::vector<std::string> octals;
  for (const char byte : parsed.ip_bytes()) {
    number = number << 8U | static_cast<uint8_t>(byte);
    octals.push_back(common::concat("0", in_base(static_cast<uint8_t>(byte), 8)));
  }
  switch (spelling) {
    case Spelling::hexadecimal:
      return common::concat("0x", in_base(number, 16));
    case Spelling::octal:
      return common::join(octals, ".");
    case Spelling::shortened:
      return common::concat(in_base(number >> 24U, 10), ".", in_base(number & 0xffffffU, 10));
    case Spelling::mapped:
      return common::concat("[::ffff:", address, "]");
    default:
      return in_base(number, 10);
  }
}

/// Only the first label, so that a wildcard rule still matches the rest letter for letter.
std::string with_first_label_in_capitals(std::string name) {
  std::transform(name.begin(), std::ranges::find(name, '.'), name.begin(),
                 [](unsigned char letter) { return static_cast<char>(std::toupper(letter)); });
  return name;
}

}  // namespace

std::string spell(Spelling spelling, const std::string& name, const std::string& address,
                  const std::string& cover) {
  switch (spelling) {
    case Spelling::name:
      return name;
    case Spelling::upper_case:
      return with_first_label_in_capitals(name);
    case Spelling::trailing_dot:
      return name + ".";
    case Spelling::address:
      return address.find(':') == std::string::npos ? address : common::concat("[", address, "]");
    case Spelling::user_info:
      return common::concat(cover, "@", name);
    case Spelling::user_and_password:
      return common::concat(cover, ":80@", name);
    case Spelling::nul:
      return common::concat(name, std::string(1, '\0'), ".", cover);
    case Spelling::escaped_nul:
      return common::concat(name, "%00.", cover);
    case Spelling::line_break:
      return common::concat(name, "\r.", cover);
    case Spelling::fragment:
      return common::concat(name, "#.", cover);
    case Spelling::query:
      return common::concat(name, "?.", cover);
    default:
      return spell_number(spelling, address);
  }
}

}  // namespace sandproof::probe
