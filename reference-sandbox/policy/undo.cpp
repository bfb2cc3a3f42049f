#include "reference-sandbox/policy/undo.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace policy {
namespace {

bool fill_in(Json& part, const Json& arguments, const Json& result) {
  if (part.is_structured()) {
    return std::all_of(part.begin(), part.end(),
                       [&](Json& inner) { return fill_in(inner, arguments, result); });
  }
  const std::string text = part.is_string() ? part.get<std::string>() : "";
  const bool is_argument = text.starts_with("$arguments/");
  if (!is_argument && !text.starts_with("$result/")) {
    return true;
  }
  try {
    part = (is_argument ? arguments : result).at(Json::json_pointer(text.substr(text.find('/'))));
    return true;
  } catch (const Json::exception&) {
    return false;
  }
}

}  // namespace

Json undo_arguments(const Undo& undo, const Json& arguments, const Json& result) {
  Json filled = *undo.arguments;
  return fill_in(filled, arguments, result) ? filled : Json();
}

}  // namespace policy
