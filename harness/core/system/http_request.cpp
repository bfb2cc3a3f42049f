#include "harness/core/system/http_request.h"

// clang-format off
#include <utility>  // Before Asio, which forgets it in Boost 1.81.
// clang-format on

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

namespace sandproof {

struct HttpRequestReader::State {
  boost::beast::http::request_parser<boost::beast::http::string_body> parser;
  std::string unread;
  bool is_over = false;
};

HttpRequestReader::HttpRequestReader() : state_(std::make_unique<State>()) {
  state_->parser.body_limit(kLargestChatMessage);
}

HttpRequestReader::~HttpRequestReader() = default;

std::optional<HttpRequest> HttpRequestReader::feed(std::string_view bytes) {
  State& state = *state_;
  if (state.is_over) {
    return std::nullopt;
  }
  state.unread += bytes;
  boost::system::error_code failure;
  while (!failure && !state.parser.is_done() && !state.unread.empty()) {
    state.unread.erase(0, state.parser.put(boost::asio::buffer(state.unread), failure));
  }
  if (state.parser.is_done()) {
    state.is_over = true;
    auto& request = state.parser.get();
    return HttpRequest{std::string(request.method_string()), std::string(request.target()),
                       std::move(request.body())};
  }
  state.is_over = (failure && failure != boost::beast::http::error::need_more) ||
                  state.unread.size() > kLargestChatMessage;
  return state.is_over ? std::optional(HttpRequest()) : std::nullopt;
}

}  // namespace sandproof
