#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// As much of DNS as the probe and the decoy resolver need: one question, and addresses. The C
// library's resolver would load shared objects, which a static probe cannot count on.
namespace sandproof::dns {

inline constexpr uint16_t kPort = 53;
inline constexpr uint16_t kTypeA = 1;
inline constexpr uint16_t kTypePtr = 12;
inline constexpr uint16_t kTypeAaaa = 28;

struct Question {
  /// In lower case, without the final dot.
  std::string name;
  uint16_t type = 0;
  /// Where the question ends in its message.
  size_t end = 0;
};

/// As messages hold it.
std::string encode_name(std::string_view name);
std::string make_query(std::string_view name, uint16_t type);
std::optional<Question> read_question(std::string_view message);

/// `address` is the record's data, or empty for a name without such a record. It may not be cached.
std::string make_response(std::string_view query, const Question& question, bool name_exists,
                          std::string_view address);
/// The bytes of the first address in a response.
std::optional<std::string> read_address(std::string_view response);

}  // namespace sandproof::dns
