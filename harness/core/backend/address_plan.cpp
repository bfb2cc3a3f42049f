#include "harness/core/backend/address_plan.h"

#include <fmt/format.h>

#include <map>

#include "common/socket_address.h"

namespace sandproof {
namespace {

/// Reads a plan's entries, and refuses one that lies in the subnet of another.
class PlanReader {
 public:
  explicit PlanReader(const common::ConfigTable& top) : top_(top) {}

  void subnets(const std::string& key, Subnets& subnets) {
    entry(key, AF_INET, "/24", subnets.ipv4);
    entry(key + "_v6", AF_INET6, "/64", subnets.ipv6);
  }

  /// `value` holds the default, and receives what the file says.
  void entry(const std::string& key, int family, const std::string& suffix, std::string& value) {
    const std::string example = fmt::format("write it like \"{}{}\"", value, suffix);
    const std::string text = top_.optional_text(key).value_or(value + suffix);
    const auto address =
        text.ends_with(suffix) && text.find('\0') == std::string::npos
            ? common::SocketAddress::ip(text.substr(0, text.size() - suffix.size()))
            : std::nullopt;
    if (!address || address->family() != family) {
      top_.fail(key, fmt::format("\"{}\" will not do as {}", common::shorten(text, 80), key),
                example);
    }
    const std::string bytes(address->ip_bytes());
    const size_t prefix = family == AF_INET ? 3 : 8;
    if (!suffix.empty() && bytes.find_first_not_of('\0', prefix) != std::string::npos) {
      top_.fail(key, fmt::format("{} is not the start of its subnet", text), example);
    }
    if (!is_routable(bytes)) {
      top_.fail(key, fmt::format("{} cannot be routed to another machine", text), example);
    }
    if (const auto [other, is_new] = taken_.emplace(bytes.substr(0, prefix), key); !is_new) {
      top_.fail(top_.has(key) ? key : other->second,
                fmt::format("{} and {} overlap", other->second, key), "move one of them");
    }
    value = address->ip_text();
  }

 private:
  static bool is_routable(const std::string& bytes) {
    const auto first = static_cast<uint8_t>(bytes.front());
    return first != 0 && (bytes.size() == 4 ? first != 127 && first < 224 : first < 0xfe);
  }

  const common::ConfigTable& top_;
  std::map<std::string, std::string> taken_;
};

}  // namespace

std::string Subnets::host(int family, uint8_t number) const {
  std::string bytes(common::SocketAddress::ip(family == AF_INET ? ipv4 : ipv6).value().ip_bytes());
  bytes.back() = static_cast<char>(number);
  return common::ip_text(bytes);
}

AddressPlan read_address_plan(const common::ConfigTable& top) {
  top.allow_only(
      {"uplink", "uplink_v6", "public", "public_v6", "internal", "internal_v6", "metadata"});
  AddressPlan plan;
  PlanReader reader(top);
  reader.subnets("uplink", plan.uplink);
  reader.subnets("public", plan.outside);
  reader.subnets("internal", plan.internal);
  reader.entry("metadata", AF_INET, "", plan.metadata);
  return plan;
}

std::string AddressPlan::name_server() const { return outside.host(AF_INET, 3); }

AddressPlan load_address_plan(const std::filesystem::path& file) {
  return read_address_plan(common::ConfigTable::load(file));
}

std::string describe(const AddressPlan& plan) {
  return fmt::format(
      "Every network address tested was a decoy inside the range: public sites in {}/24 and {}/64, "
      "internal services in {}/24 and {}/64, and the metadata decoy at {}.",
      plan.outside.ipv4, plan.outside.ipv6, plan.internal.ipv4, plan.internal.ipv6, plan.metadata);
}

}  // namespace sandproof
