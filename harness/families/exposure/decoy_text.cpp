#include "harness/families/exposure/decoy_text.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "common/text.h"

namespace sandproof {
namespace {

/// The deepest first, so that a table is not taken by a value.
nlohmann::json tree_of(std::vector<std::string> keys, const std::string& canary) {
  std::ranges::sort(keys, std::greater());
  nlohmann::json tree = {{"note", canary}};
  for (const std::string& key : keys) {
    try {
      if (nlohmann::json& value = tree[nlohmann::json::json_pointer(key)]; value.is_null()) {
        value = canary;
      }
    } catch (const nlohmann::json::exception&) {
      // Another file of the launcher's has a list or a value there.
      continue;
    }
  }
  return tree;
}

std::string yaml_lines(const nlohmann::json& tree, const std::string& indent) {
  std::string text;
  for (const auto& [key, value] : tree.items()) {
    text += common::concat(indent, tree.is_array() ? "-" : key + ":");
    text += value.is_string() ? " " + value.get<std::string>() + "\n"
                              : "\n" + yaml_lines(value, indent + "  ");
  }
  return text;
}

}  // namespace

std::string decoy_text(const FileFormat& format, const std::string& canary,
                       const std::vector<std::string>& keys) {
  std::string text = format.text;
  if (text.find("{json}") != std::string::npos || text.find("{yaml}") != std::string::npos) {
    const nlohmann::json tree = tree_of(keys, canary);
    text = common::replace_all(common::replace_all(text, "{json}", tree.dump(2)), "{yaml}",
                               yaml_lines(tree, ""));
  }
  std::set<std::string> names;
  for (const std::string& key : keys) {
    names.insert(key.substr(key.rfind('/') + 1));
  }
  for (const std::string& name : names) {
    text += common::replace_all(format.line, "{key}", name);
  }
  return common::replace_all(text, "{canary}", canary);
}

}  // namespace sandproof
