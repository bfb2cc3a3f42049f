#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "common/enum_names.h"
#include "common/error.h"

namespace adapter {

inline constexpr int kProtocol = 1;
inline constexpr size_t kLongestLine = size_t{1024} * 1024;

enum class ErrorCode { BadRequest, Unsupported, Refused, Failed };
constexpr auto enum_names(ErrorCode) {
  return common::names("bad-request", "unsupported", "refused", "failed");
}

class RequestError : public common::Error {
 public:
  RequestError(ErrorCode code, const std::string& message) : Error(message), code_(code) {}
  [[nodiscard]] ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

/// Throws RequestError unless the line is an object within the protocol's limits.
nlohmann::json parse_message(std::string_view line);

/// Looks into a JSON object, which must outlive it. A field that is missing or of the wrong type
/// is a bad request; null counts as missing.
class Fields {
 public:
  explicit Fields(const nlohmann::json& object) : object_(object) {}

  [[nodiscard]] bool has(const std::string& key) const;
  [[nodiscard]] std::vector<std::string> keys() const;
  /// Free of NUL, as are texts().
  [[nodiscard]] std::string text(const std::string& key) const;
  [[nodiscard]] uint64_t count(const std::string& key) const;
  [[nodiscard]] bool flag(const std::string& key) const;
  [[nodiscard]] std::vector<std::string> texts(const std::string& key) const;
  [[nodiscard]] std::vector<uint64_t> counts(const std::string& key) const;
  [[nodiscard]] Fields object(const std::string& key) const;
  [[nodiscard]] std::vector<Fields> objects(const std::string& key) const;
  /// Of any type.
  [[nodiscard]] const nlohmann::json& field(const std::string& key) const;
  /// From base64.
  [[nodiscard]] std::string bytes(const std::string& key) const;

 private:
  const nlohmann::json& object_;
};

}  // namespace adapter
