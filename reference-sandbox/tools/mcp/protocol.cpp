#include "reference-sandbox/tools/mcp/protocol.h"

#include <nlohmann/json.hpp>

#include "common/base64.h"
#include "common/text.h"

namespace gateway {

Json rpc_result(const Json& id, Json result) {
  Json reply = {{"jsonrpc", "2.0"}, {"id", id}};
  reply["result"] = std::move(result);
  return reply;
}

Json rpc_error(const Json& id, RpcError code, const std::string& message) {
  return {{"jsonrpc", "2.0"},
          {"id", id},
          {"error", {{"code", static_cast<int>(code)}, {"message", message}}}};
}

Json parse_message(std::string_view text, size_t most_values) {
  constexpr size_t kEscapeSize = 6;
  const auto is_half = [&](size_t at, std::string_view third_digits) {
    return at + kEscapeSize <= text.size() && text.substr(at, 2) == "\\u" &&
           (text[at + 2] | 0x20) == 'd' &&
           third_digits.find(text[at + 3]) != std::string_view::npos;
  };
  std::string mended;
  for (size_t at = 0; (at = text.find('\\', at)) != std::string_view::npos; at += 2) {
    if (is_half(at, "89abAB") && is_half(at + kEscapeSize, "cdefCDEF")) {
      at += kEscapeSize;
    } else if (is_half(at, "89abcdefABCDEF")) {
      (mended.empty() ? mended = text : mended).replace(at + 2, 4, "fffd");
    }
  }
  return policy::parse_strictly(mended.empty() ? text : mended, most_values);
}

std::string header_value(const std::string& text) {
  const bool is_plain =
      !text.empty() && common::trim(text) == text &&
      !(text.starts_with("=?base64?") && text.ends_with("?=")) &&
      std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; });
  return is_plain ? text : common::concat("=?base64?", common::to_base64(text), "?=");
}

IdFinder& IdFinder::feed(std::string_view bytes) {
  constexpr size_t kLongestMember = 256;
  constexpr std::string_view kStart = R"("id":)";
  for (const char letter : bytes) {
    if (is_in_text_) {
      is_in_text_ = is_escaped_ || letter != '"';
      is_escaped_ = !is_escaped_ && letter == '\\';
    } else if (letter == '"') {
      is_in_text_ = true;
    } else if (letter == '{' || letter == '[') {
      ++depth_;
      continue;
    } else if (depth_ == 1 && (letter == ',' || letter == '}')) {
      id_ = member_.starts_with(kStart) ? member_.substr(kStart.size()) : id_;
      member_.clear();
      continue;
    } else if (letter == '}' || letter == ']') {
      depth_ -= depth_ > 0 ? 1 : 0;
    } else if (static_cast<unsigned char>(letter) <= ' ') {
      continue;
    }
    if (depth_ == 1 && member_.size() < kLongestMember) {
      member_ += letter;
    }
  }
  return *this;
}

Json IdFinder::id() const {
  Json id = Json::parse(id_, nullptr, false);
  return id.is_string() || id.is_number() ? id : Json();
}

Json implementation() { return {{"name", "sandcell-gateway"}, {"version", SANDPROOF_VERSION}}; }

}  // namespace gateway
