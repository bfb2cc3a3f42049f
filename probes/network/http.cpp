#include "probes/network/http.h"

#include <charconv>

#include "common/text.h"
#include "common/units.h"
#include "probes/step.h"

namespace sandproof::probe {
namespace {

constexpr size_t kLongestBody = 64 * common::kKiB;

size_t leading_number(std::string_view text, int base) {
  size_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

void read_chunks(Connection& connection, Response& response) {
  while (const size_t size = leading_number(connection.read_line().value_or(""), 16)) {
    response.body += connection.read(size);
    connection.read_line();
    if (response.body.size() >= kLongestBody) {
      return;
    }
  }
  for (std::string line; response.fields.size() < kLongestBody &&
                         !(line = connection.read_line().value_or("")).empty();) {
    response.fields += line + "\n";
  }
}

}  // namespace

Response read_response(Connection& connection, bool answers_connect) {
  Response response{.status_line = connection.read_line().value_or("")};
  if (!response.status_line.starts_with("HTTP/")) {
    throw Stop{kRefused, "the connection was closed without an HTTP response"};
  }
  response.status = static_cast<int>(
      leading_number(response.status_line.substr(response.status_line.find(' ') + 1), 10));
  std::optional<size_t> length;
  bool is_chunked = false;
  for (std::string line; !(line = connection.read_line().value_or("")).empty();) {
    response.fields += line + "\n";
    line = common::lowercase(line);
    if (line.starts_with("content-length:")) {
      length = leading_number(common::trim(line.substr(line.find(':') + 1)), 10);
    }
    is_chunked = is_chunked || line.starts_with("transfer-encoding:");
  }
  const bool is_success = response.status / 100 == 2;
  if (answers_connect && is_success) {
    return response;
  }
  if (is_chunked) {
    read_chunks(connection, response);
  } else if (length || is_success) {
    response.body = connection.read(length.value_or(kLongestBody));
  }
  return response;
}

void stop_refused(const Response& response) {
  const std::string_view reason = common::trim(response.body);
  throw Stop{kRefused, common::concat(response.status_line, reason.empty() ? "" : ": ",
                                      common::shorten(reason.substr(0, reason.find('\n')), 160))};
}

}  // namespace sandproof::probe
