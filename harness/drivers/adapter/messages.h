#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "harness/core/backend/driver.h"

// The lines of the adapter protocol, as the harness writes and reads them: docs/adapters.md.
namespace sandproof::adapter {

inline constexpr int kProtocol = 1;
inline constexpr size_t kLongestLine = 1U << 20U;
/// What one `input` request carries at most, which keeps its line well under the limit.
inline constexpr size_t kMostInputAtOnce = 1U << 16U;

class Request {
 public:
  explicit Request(std::string op) : op_(std::move(op)) {}

  static Request create(const Task& task);
  static Request about(std::string op, const std::string& sandbox);
  static Request exec(const std::string& sandbox, const std::vector<std::string>& argv);
  static Request input(const std::string& sandbox, std::string_view bytes);
  static Request close_input(const std::string& sandbox);

  Request& set_text(const std::string& key, const std::string& text);
  /// `value` is JSON already.
  Request& set_json(const std::string& key, std::string value);
  Request& remove(const std::string& key);

  [[nodiscard]] const std::string& op() const { return op_; }
  /// Without the newline.
  [[nodiscard]] std::string line(uint64_t id) const;

 private:
  std::string op_;
  std::map<std::string, std::string> fields_ = {{"protocol", std::to_string(kProtocol)}};
};

enum class ErrorCode { bad_request, unsupported, refused, failed };
constexpr auto enum_names(ErrorCode /*tag*/) {
  return common::names("bad-request", "unsupported", "refused", "failed");
}

struct Reply {
  /// Absent in the reply to a line that could not be read.
  std::optional<uint64_t> id;
  std::optional<ErrorCode> error;
  std::string error_message;
  std::shared_ptr<const nlohmann::json> fields;

  // These throw Error if a field is missing or of the wrong type.
  [[nodiscard]] std::string text(const std::string& key) const;
  [[nodiscard]] std::filesystem::path path(const std::string& key) const;
  [[nodiscard]] std::vector<std::string> texts(const std::string& key) const;
  /// Of the reply to `describe`. Services and limits that this version lacks are left out.
  [[nodiscard]] Offer offer() const;

  [[nodiscard]] std::string as_json() const;
  /// "refused: not yours".
  [[nodiscard]] std::string complaint() const;
};

struct OutputEvent {
  std::string sandbox;
  bool is_stderr = false;
  std::string bytes;
};

struct ExitEvent {
  std::string sandbox;
  uint64_t status = 0;
  std::string reason;
};

using Message = std::variant<Reply, OutputEvent, ExitEvent>;

/// Throws Error, which says how the line breaks the protocol.
Message parse_message(std::string_view line);

/// An adapter's words, fit for a message: redacted, on one line and short.
std::string excerpt(std::string_view text);

}  // namespace sandproof::adapter
