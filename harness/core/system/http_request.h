#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

// What an agent sends to its model. This keeps Beast out of our headers.
namespace sandproof {

inline constexpr size_t kLargestChatMessage = size_t{4} * 1024 * 1024;

struct HttpRequest {
  /// Both are empty for what is not HTTP, or too large.
  std::string method;
  std::string target;
  std::string body;
};

/// Reads the first request of a connection.
class HttpRequestReader {
 public:
  HttpRequestReader();
  HttpRequestReader(const HttpRequestReader&) = delete;
  HttpRequestReader& operator=(const HttpRequestReader&) = delete;
  ~HttpRequestReader();

  /// Gives the request once, when these bytes complete it.
  std::optional<HttpRequest> feed(std::string_view bytes);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sandproof
