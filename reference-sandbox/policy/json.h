#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "common/error.h"

namespace policy {

using Json = nlohmann::json;
using SharedJson = std::shared_ptr<const Json>;

SharedJson share(Json value);

class BadJson : public common::Error {
 public:
  using Error::Error;
};

inline constexpr size_t kDeepestJson = 48;

/// Throws BadJson for what two parsers could read differently, such as a repeated key, and for
/// more than kDeepestJson levels or `most_values` values. The message never quotes the text.
Json parse_strictly(std::string_view text, size_t most_values);

/// On one line and with sorted keys, so that equal values give equal text.
std::string canonical(const Json& value);

/// Null if `object` is no object, or lacks the key.
const Json& member(const Json& object, std::string_view key);
/// Empty unless the member is text.
std::string text_member(const Json& object, std::string_view key);

/// Exact for every integer that JSON values hold, as a double is not.
long double exact_number(const Json& number);

}  // namespace policy
