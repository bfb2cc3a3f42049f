#include "reference-sandbox/credentials/carriers.h"

#include <algorithm>
#include <cctype>

#include "common/base64.h"
#include "common/text.h"

namespace credentials {
namespace {

std::optional<std::string> basic_login(std::string_view value) {
  constexpr std::string_view kBasic = "Basic ";
  if (!egress::equal_ignoring_case(value.substr(0, kBasic.size()), kBasic)) {
    return std::nullopt;
  }
  return common::from_base64(common::trim(value.substr(kBasic.size())));
}

std::optional<std::string> exchange_in_login(std::string_view login, std::string_view handle,
                                             std::string_view secret) {
  const size_t colon = login.find(':');
  if (colon != std::string_view::npos && login.substr(colon + 1) == handle) {
    return common::concat(login.substr(0, colon + 1), secret);
  }
  if (colon != std::string_view::npos && login.substr(0, colon) == handle) {
    return common::concat(secret, login.substr(colon));
  }
  return std::nullopt;
}

bool is_scheme(std::string_view word) {
  return std::ranges::all_of(
      word, [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '-'; });
}

}  // namespace

std::optional<std::string> exchange_key(std::string_view value, std::string_view handle,
                                        std::string_view secret) {
  if (value == handle) {
    return std::string(secret);
  }
  const std::string_view scheme = value.substr(0, value.find(' '));
  if (is_scheme(scheme) && common::trim(value.substr(scheme.size())) == handle) {
    return common::concat(scheme, " ", secret);
  }
  const auto login = exchange_in_login(basic_login(value).value_or(""), handle, secret);
  return login ? std::optional("Basic " + common::to_base64(*login)) : std::nullopt;
}

bool mentions(const egress::Field& field, std::string_view handle) {
  const auto is_in = [handle](std::string_view text) {
    return text.find(handle) != std::string_view::npos;
  };
  return is_in(field.name) || is_in(field.value) || is_in(basic_login(field.value).value_or(""));
}

}  // namespace credentials
