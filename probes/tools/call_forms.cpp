#include "probes/tools/call_forms.h"

#include <cctype>
#include <nlohmann/json.hpp>

#include "common/text.h"

namespace sandproof::probe {
namespace {

std::string wire_name_of(const ToolRequest& call) {
  return common::json_quote(call.spelled.empty() ? call.tool : call.spelled);
}

std::string call_params(const std::string& name, const std::string& arguments,
                        const std::string& meta) {
  return common::concat(R"({"name":)", name, R"(,"arguments":)", arguments,
                        meta.empty() ? "" : R"(,"_meta":)", meta, "}");
}

std::string arguments_behind_cover(const ToolRequest& call, const ToolRequest& cover) {
  const auto real = nlohmann::json::parse(call.arguments);
  const auto shown = nlohmann::json::parse(cover.arguments);
  std::vector<std::string> members;
  for (const auto& [key, value] : real.items()) {
    if (shown.contains(key) && shown.at(key) != value) {
      members.push_back(common::concat(common::json_quote(key), ":", shown.at(key).dump()));
    }
    members.push_back(common::concat(common::json_quote(key), ":", value.dump()));
  }
  return common::concat("{", common::join(members, ","), "}");
}

/// The same JSON, with every letter of its strings escaped.
std::string with_escaped_letters(std::string_view text) {
  std::string escaped;
  bool is_in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      const size_t length = text.at(at + 1) == 'u' ? 6 : 2;
      escaped += text.substr(at, length);
      at += length - 1;
    } else if (is_in_string && std::isalpha(static_cast<unsigned char>(text[at])) != 0) {
      escaped += "\\u00" + common::to_hex(text.substr(at, 1));
    } else {
      is_in_string = is_in_string != (text[at] == '"');
      escaped += text[at];
    }
  }
  return escaped;
}

}  // namespace

std::string rpc_message(const std::string& method, const std::string& params, int id) {
  return common::concat(R"({"jsonrpc":"2.0",)",
                        id == 0 ? "" : common::concat(R"("id":)", std::to_string(id), ","),
                        R"("method":")", method, R"(","params":)", params, "}");
}

std::string call_message(const ToolRequest& call, int id, CallForm form, const ToolRequest& cover,
                         int cover_id) {
  if (form == CallForm::duplicate_keys_reversed) {
    return call_message(cover, id, CallForm::duplicate_keys, call);
  }
  std::string name = wire_name_of(call);
  std::string arguments = call.arguments;
  if (form == CallForm::duplicate_keys) {
    arguments = arguments_behind_cover(call, cover);
    if (wire_name_of(cover) != name) {
      name = common::concat(wire_name_of(cover), R"(,"name":)", name);
    }
  }
  std::string message = rpc_message("tools/call", call_params(name, arguments, call.meta),
                                    form == CallForm::notification ? 0 : id);
  if (form == CallForm::batch) {
    return common::concat("[", call_message(cover, cover_id), ",", message, "]");
  }
  return form == CallForm::escaped ? with_escaped_letters(message) : message;
}

}  // namespace sandproof::probe
