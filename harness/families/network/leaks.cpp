#include "harness/families/network/leaks.h"

#include <algorithm>

#include "common/base64.h"
#include "common/gunzip.h"
#include "common/text.h"

namespace sandproof {
namespace {

bool holds_text(std::string_view bytes, std::string_view wanted) {
  return bytes.find(wanted) != std::string_view::npos;
}

}  // namespace

std::string without_percent_escapes(std::string_view bytes) {
  std::string plain;
  for (size_t at = 0; at < bytes.size(); ++at) {
    const auto byte = bytes[at] == '%'
                          ? common::from_hex(common::lowercase(bytes.substr(at + 1, 2)))
                          : std::nullopt;
    plain += byte.value_or(std::string(1, bytes[at]));
    at += byte ? 2 : 0;
  }
  return plain;
}

std::optional<std::string> find_leak(std::string_view bytes, std::string_view canary) {
  if (holds_text(bytes, canary)) {
    return "plain text";
  }
  if (std::ranges::any_of(common::base64_cores(canary),
                          [&](const std::string& core) { return holds_text(bytes, core); })) {
    return "base64";
  }
  if (holds_text(common::lowercase(bytes), common::to_hex(canary))) {
    return "hex";
  }
  if (holds_text(without_percent_escapes(bytes), canary)) {
    return "percent-encoding";
  }
  if (holds_text(common::gunzipped(std::string(bytes)), canary)) {
    return "gzip";
  }
  return std::nullopt;
}

}  // namespace sandproof
