#pragma once

#include <memory>
#include <string_view>

#include "reference-sandbox/egress/http/message.h"

namespace egress {

inline constexpr size_t kLargestRequestHead = size_t{32} * 1024;
inline constexpr size_t kLargestResponseHead = size_t{128} * 1024;
inline constexpr size_t kMostFields = 256;

/// Parses one HTTP/1 message from pieces, and throws a Refusal for anything that two servers could
/// frame differently: kMalformed for a request, kUpstream for a response.
class Parser {
 public:
  enum class Kind { kRequest, kResponse, kResponseToHead };

  /// Fills in `message`, which must outlive the parser.
  static std::unique_ptr<Parser> create(Kind kind, Message& message);
  virtual ~Parser() = default;

  /// Returns how many bytes it took; the rest must be offered again, with more. A call that
  /// completes the head takes nothing of the body.
  virtual size_t feed(std::string_view bytes) = 0;
  /// The connection has ended. Throws unless that completes the message.
  virtual void feed_end() = 0;

  [[nodiscard]] virtual bool has_head() const = 0;
  [[nodiscard]] virtual bool is_complete() const = 0;
};

}  // namespace egress
