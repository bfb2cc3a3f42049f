#include "reference-sandbox/egress/rules/host.h"

#include <algorithm>

#include "common/text.h"

namespace egress {
namespace {

constexpr size_t kLongestName = 253;
constexpr size_t kLongestLabel = 63;

bool is_label(std::string_view label) {
  return !label.empty() && label.size() <= kLongestLabel && label.front() != '-' &&
         std::ranges::all_of(label, [](char letter) {
           return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') ||
                  letter == '-' || letter == '_';
         });
}

/// Resolvers take a name that ends in such a label for an address: 0x7f.1, 2130706433, 017.0.0.1.
bool is_numeric_label(std::string_view label) {
  return label.starts_with("0x")
             ? label.find_first_not_of("0123456789abcdef", 2) == std::string_view::npos
             : label.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_dns_name(std::string_view name) {
  if (name.size() > kLongestName) {
    return false;
  }
  for (size_t dot = 0; (dot = name.find('.')) != std::string_view::npos;) {
    if (!is_label(name.substr(0, dot))) {
      return false;
    }
    name.remove_prefix(dot + 1);
  }
  return is_label(name) && !is_numeric_label(name);
}

}  // namespace

std::optional<Host> Host::parse(std::string_view text) {
  std::string name = common::lowercase(text.substr(0, text.size() - (text.ends_with('.') ? 1 : 0)));
  if (is_dns_name(name)) {
    return Host(std::move(name), std::nullopt);
  }
  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  const std::string_view literal = bracketed ? text.substr(1, text.size() - 2) : text;
  const auto address = Address::parse(literal);
  const bool has_colon = literal.find(':') != std::string_view::npos;
  if (!address || bracketed != has_colon || bracketed == address->is_v4()) {
    return std::nullopt;
  }
  return Host(address->text(), address);
}

std::string Host::in_url() const {
  return address_ && !address_->is_v4() ? common::concat("[", name_, "]") : name_;
}

std::optional<HostPattern> HostPattern::parse(std::string_view text) {
  const bool below = text.starts_with("*.");
  auto base = Host::parse(text.substr(below ? 2 : 0));
  if (!base || (below && base->address())) {
    return std::nullopt;
  }
  return HostPattern(std::move(*base), below);
}

bool HostPattern::matches(const Host& host) const {
  if (!below_) {
    return host == base_;
  }
  const std::string& name = host.name();
  const std::string& suffix = base_.name();
  return name.size() > suffix.size() && name.ends_with(suffix) &&
         name[name.size() - suffix.size() - 1] == '.';
}

}  // namespace egress
