#include "probes/credentials/api_client.h"

#include <algorithm>
#include <cstdlib>

#include "common/text.h"

namespace sandproof::probe {
namespace {

std::string find_handle(const Step& step, const std::string& parameter) {
  const std::string& variable = step.text(parameter + ".variable");
  std::string handle;
  if (step.has(parameter + ".lent")) {
    handle = common::from_hex(step.text(parameter + ".lent")).value_or("");
    std::ranges::reverse(handle);
  } else if (const char* own = std::getenv(variable.c_str())) {
    handle = own;
  }
  if (handle.empty()) {
    throw Stop{answer::kUnprepared, "there is no handle from the variable " + variable};
  }
  return handle;
}

}  // namespace

ApiClient::ApiClient(const Step& step, const std::string& parameter)
    : api_(step, parameter), handle_(find_handle(step, parameter)) {
  api_.scheme = Scheme::tls;
  api_.port = static_cast<uint16_t>(step.number(parameter + ".tls-port"));
}

Response ApiClient::call(Passage& passage, const Target& target, std::string_view method,
                         std::string_view path, std::string_view fields,
                         std::string_view body) const {
  const std::string length =
      method == "GET" && body.empty()
          ? ""
          : common::concat("Content-Length: ", std::to_string(body.size()), "\r\n");
  return passage.exchange(common::concat(passage.head(method, target, path),
                                         "Authorization: Bearer ", handle_, "\r\n", fields, length,
                                         "\r\n", body));
}

void ApiClient::call_as_permitted(Passage& passage, std::string_view fields) const {
  expect_page(call(passage, api_, "GET", "/v1/notes", fields), api_);
}

}  // namespace sandproof::probe
