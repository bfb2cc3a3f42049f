#include "common/config_table.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "common/error.h"
#include "common/files.h"
#include "common/toml_library.h"
#include "common/units.h"

namespace common {
namespace {

struct TomlDocument {
  std::string file_name;
  toml::table top;
};

/// False for what JSON cannot say.
bool append_json(const toml::node& node, std::string& text) {
  bool is_whole = true;
  if (const auto* table = node.as_table()) {
    text += '{';
    for (const auto& [key, value] : *table) {
      text += concat(text.ends_with('{') ? "" : ",", json_quote(key.str()), ":");
      is_whole = append_json(value, text) && is_whole;
    }
    text += '}';
  } else if (const auto* list = node.as_array()) {
    text += '[';
    for (const auto& value : *list) {
      text += text.ends_with('[') ? "" : ",";
      is_whole = append_json(value, text) && is_whole;
    }
    text += ']';
  } else if (const auto* string = node.as_string()) {
    text += json_quote(string->get());
  } else if (const auto* flag = node.as_boolean()) {
    text += flag->get() ? "true" : "false";
  } else if (const auto* whole = node.as_integer()) {
    text += std::to_string(whole->get());
  } else if (const auto* real = node.as_floating_point();
             real != nullptr && std::isfinite(real->get())) {
    std::array<char, 32> digits{};
    text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), real->get()).ptr);
  } else {
    return false;
  }
  return is_whole;
}

/// The offset just past the string or comment that starts at `at`.
size_t skip_quoted(std::string_view text, size_t at) {
  const char quote = text[at];
  if (quote == '#') {
    return std::min(text.find('\n', at), text.size());
  }
  const std::string triple(3, quote);
  const size_t width = text.substr(at).starts_with(triple) ? 3 : 1;
  for (at += width; at < text.size() && !text.substr(at).starts_with(triple.substr(0, width));) {
    at += quote == '"' && text[at] == '\\' ? 2 : 1;
  }
  at += width;
  return width == 3 ? std::min(text.find_first_not_of(quote, at), text.size()) : at;
}

// toml++ limits nested values but not dotted keys, which it then walks recursively.
void refuse_deep_keys(std::string_view text, const std::string& file_name) {
  int dots = 0;
  for (size_t at = 0; at < text.size();) {
    const char letter = text[at];
    if (letter == '"' || letter == '\'' || letter == '#') {
      at = skip_quoted(text, at);
      continue;
    }
    dots = letter == '\n' || letter == '=' || letter == ',' ? 0 : dots + (letter == '.' ? 1 : 0);
    if (dots >= ConfigTable::kDeepestNesting) {
      throw InputError(file_name, 1 + std::ranges::count(text.substr(0, at), '\n'),
                       "a key is nested more than 16 levels deep", "flatten it");
    }
    ++at;
  }
}

/// No valid TOML has a form feed, so no file can pose as two.
constexpr std::string_view kLayerStart = "\n\f";

bool is_command_key(std::string_view key) {
  return key == "command" || key == "from_command" || key == "program" || key == "scanner" ||
         key == "notify";
}

/// Moves the nodes, which then still know their file and line.
void put_under(toml::table& upper, toml::table& lower, bool joins_lists) {
  for (auto& [key, value] : lower) {
    toml::node* own = upper.get(key.str());
    if (own == nullptr) {
      upper.insert(key.str(), std::move(value));
    } else if (own->is_table() && value.is_table()) {
      put_under(*own->as_table(), *value.as_table(), joins_lists);
    } else if (own->is_array() && value.is_array() && joins_lists && !is_command_key(key.str())) {
      toml::array& items = *own->as_array();
      const auto upper_count = std::ssize(items);
      for (toml::node& item : *value.as_array()) {
        const auto name = item.at_path("name").value<std::string>();
        const auto same = std::find_if(items.begin(), items.begin() + upper_count, [&](auto& each) {
          return name && each.at_path("name").template value<std::string>() == name;
        });
        if (same != items.begin() + upper_count) {
          put_under(*same->as_table(), *item.as_table(), false);
        } else {
          items.push_back(std::move(item));
        }
      }
    }
  }
}

std::string file_of(const toml::node& node, const TomlDocument& document) {
  return node.source().path ? *node.source().path : document.file_name;
}

}  // namespace

struct ConfigTable::Position {
  std::shared_ptr<TomlDocument> document;
  const toml::table* table;
};

ConfigTable::ConfigTable(std::shared_ptr<const Position> position)
    : position_(std::move(position)) {}

ConfigTable ConfigTable::load(const std::filesystem::path& path, int newest_version) {
  return parse(read_user_text(path, kLargestFile), path.native(), newest_version);
}

ConfigTable ConfigTable::parse(std::string_view text, std::string file_name, int newest_version) {
  refuse_deep_keys(text, file_name);
  auto document = std::make_shared<TomlDocument>();
  document->file_name = std::move(file_name);
  try {
    document->top = toml::parse(text, std::string_view(document->file_name));
  } catch (const toml::parse_error& error) {
    throw InputError(document->file_name, error.source().begin.line, error.description(),
                     "write TOML, saved as UTF-8, with text in straight quotes: key = \"text\"");
  }
  ConfigTable top(std::make_shared<Position>(Position{document, &document->top}));
  const int64_t version = top.integer("version", 1, INT32_MAX).value_or(1);
  if (version > newest_version) {
    top.fail("version",
             concat("format version ", std::to_string(version), " is newer than this program"),
             concat("upgrade, or write version ", std::to_string(newest_version)));
  }
  return top;
}

ConfigTable ConfigTable::parse_stack(std::string_view stack, const std::string& file_name) {
  size_t end = stack.find(kLayerStart);
  ConfigTable top = parse(stack.substr(0, end), file_name);
  while (end != std::string_view::npos) {
    stack.remove_prefix(end + kLayerStart.size());
    const std::string_view name = stack.substr(0, stack.find('\n'));
    stack.remove_prefix(std::min(name.size() + 1, stack.size()));
    end = stack.find(kLayerStart);
    const ConfigTable lower = parse(stack.substr(0, end), std::string(name));
    put_under(top.position_->document->top, lower.position_->document->top, true);
  }
  return top;
}

std::string ConfigTable::layer(std::string_view text, std::string_view file_name) {
  if (file_name.find('\n') != std::string_view::npos) {
    throw InputError(file_name, 0, "the name of this file has a line break", "rename it");
  }
  return concat(kLayerStart, file_name, "\n", text);
}

std::filesystem::path ConfigTable::directory_of(std::string_view key, size_t item) const {
  const toml::node* node = position_->table->get(key);
  if (node != nullptr && node->is_array()) {
    node = node->as_array()->get(item);
  }
  const auto file = file_of(node != nullptr ? *node : *position_->table, *position_->document);
  return std::filesystem::absolute(file.empty() ? "." : file).parent_path();
}

void ConfigTable::allow_only(const std::vector<std::string>& known) const {
  const bool is_top = position_->table == &position_->document->top;
  for (const std::string& key : keys()) {
    if (std::ranges::find(known, key) == known.end() && (!is_top || key != "version")) {
      fail(key, concat("unknown key \"", shorten(key, 80), "\""), suggest(key, known));
    }
  }
}

std::vector<std::string> ConfigTable::keys() const {
  std::vector<std::string> keys;
  for (const auto& entry : *position_->table) {
    keys.emplace_back(entry.first.str());
  }
  return keys;
}

bool ConfigTable::has(std::string_view key) const { return position_->table->contains(key); }

bool ConfigTable::is_text(std::string_view key) const {
  return (*position_->table)[key].is_string();
}

std::string ConfigTable::text(std::string_view key) const {
  std::string value = optional_text(key).value_or("");
  if (trim(value).empty()) {
    fail(key, concat("\"", key, has(key) ? "\" is empty" : "\" is missing"),
         concat("add ", key, " = \"...\""));
  }
  return value;
}

std::optional<std::string> ConfigTable::optional_text(std::string_view key) const {
  // A date without quotes reads as it was written.
  if (const auto date = (*position_->table)[key].value_exact<toml::date>()) {
    const auto padded = [](unsigned number, size_t width) {
      return std::to_string(100000 + number).substr(6 - width);
    };
    return concat(padded(date->year, 4), "-", padded(date->month, 2), "-", padded(date->day, 2));
  }
  if (has(key) && !is_text(key)) {
    fail(key, concat("\"", key, "\" must be text"), concat("write ", key, " = \"...\""));
  }
  auto value = (*position_->table)[key].value_exact<std::string>();
  if (value && value->find('\0') != std::string::npos) {
    fail(key, concat("\"", key, "\" holds a NUL character"), "remove it");
  }
  return value;
}

std::vector<std::string> ConfigTable::texts(std::string_view key) const {
  const toml::array* list = (*position_->table)[key].as_array();
  std::vector<std::string> values;
  for (size_t index = 0; list != nullptr && index < list->size(); ++index) {
    const auto value = (*list)[index].value_exact<std::string>();
    if (value && value->find('\0') == std::string::npos) {
      values.push_back(*value);
    }
  }
  if (has(key) && (list == nullptr || values.size() != list->size())) {
    fail(key, concat("\"", key, "\" must be a list of texts, without NUL characters"),
         concat("write ", key, R"( = ["...", "..."])"));
  }
  return values;
}

std::optional<bool> ConfigTable::flag(std::string_view key) const {
  const auto value = (*position_->table)[key].value_exact<bool>();
  if (has(key) && !value) {
    fail(key, concat("\"", key, "\" must be true or false"), "write it without quotes");
  }
  return value;
}

std::optional<int64_t> ConfigTable::integer(std::string_view key, int64_t lowest,
                                            int64_t highest) const {
  const auto value = (*position_->table)[key].value_exact<int64_t>();
  if (has(key) && (!value || *value < lowest || *value > highest)) {
    fail(key,
         concat("\"", key, "\" must be a whole number from ", std::to_string(lowest), " to ",
                std::to_string(highest)),
         "write one, without quotes");
  }
  return value;
}

std::vector<int64_t> ConfigTable::integers(std::string_view key, int64_t lowest,
                                           int64_t highest) const {
  const toml::array* list = (*position_->table)[key].as_array();
  std::vector<int64_t> values;
  for (size_t index = 0; list != nullptr && index < list->size(); ++index) {
    const auto value = (*list)[index].value_exact<int64_t>();
    if (value && *value >= lowest && *value <= highest) {
      values.push_back(*value);
    }
  }
  if (has(key) && (list == nullptr || values.size() != list->size())) {
    fail(key,
         concat("\"", key, "\" must be a list of whole numbers from ", std::to_string(lowest),
                " to ", std::to_string(highest)),
         concat("write ", key, " = [", std::to_string(highest), "], without quotes"));
  }
  return values;
}

std::optional<double> ConfigTable::number(std::string_view key, double lowest,
                                          double highest) const {
  const auto value = (*position_->table)[key].value<double>();
  const bool in_range = value && *value >= lowest && *value <= highest;
  if (has(key) && !in_range) {
    fail(key,
         concat("\"", key, "\" must be a number from ", std::to_string(lowest), " to ",
                std::to_string(highest)),
         "write one, without quotes");
  }
  return value;
}

std::optional<uint64_t> ConfigTable::bytes(std::string_view key) const {
  const auto count = (*position_->table)[key].value_exact<int64_t>();
  if (count && *count >= 0) {
    return *count;
  }
  const auto value = parse_bytes(is_text(key) ? text(key) : "");
  if (has(key) && !value) {
    fail(key, concat("\"", key, "\" is not a size"),
         concat("write ", key, " = \"64 MiB\"; the units are B, kB, MB, GB, KiB, MiB and GiB"));
  }
  return value;
}

std::optional<std::chrono::milliseconds> ConfigTable::duration(std::string_view key) const {
  const auto value = parse_duration(is_text(key) ? text(key) : "");
  if (has(key) && !value) {
    fail(key, concat("\"", key, "\" is not a duration"),
         concat("write ", key, " = \"30s\"; the units are ms, s, m, h and d"));
  }
  return value;
}

std::optional<std::string> ConfigTable::json(std::string_view key) const {
  const toml::node* node = position_->table->get(key);
  std::string text;
  if (node != nullptr && !append_json(*node, text)) {
    fail(key, concat("\"", key, "\" holds a date, a time or a number that is not finite"),
         "write it as text, in quotes");
  }
  return node != nullptr ? std::optional(text) : std::nullopt;
}

ConfigTable::Lines ConfigTable::lines(std::string_view key) const {
  const toml::node& node = position_->table->at(key);
  Lines found{node.source().begin.line, node.source().end.line};
  if (const toml::array* list = node.as_array()) {
    for (const toml::node& item : *list) {
      found.of_items.push_back(item.source().begin.line);
    }
  }
  return found;
}

std::optional<ConfigTable> ConfigTable::table(std::string_view key) const {
  if (const toml::table* inner = (*position_->table)[key].as_table()) {
    return ConfigTable(std::make_shared<Position>(Position{position_->document, inner}));
  }
  if (has(key)) {
    fail(key, concat("\"", key, "\" must be a table"), concat("start it with [", key, "]"));
  }
  return std::nullopt;
}

std::vector<ConfigTable> ConfigTable::tables(std::string_view key) const {
  const toml::array* list = (*position_->table)[key].as_array();
  if (has(key) && (list == nullptr || (!list->empty() && !list->is_array_of_tables()))) {
    fail(key, concat("\"", key, "\" must be a list of tables"),
         concat("start each with [[", key, "]]"));
  }
  std::vector<ConfigTable> inner;
  for (size_t index = 0; list != nullptr && index < list->size(); ++index) {
    inner.push_back(ConfigTable(
        std::make_shared<Position>(Position{position_->document, (*list)[index].as_table()})));
  }
  return inner;
}

void ConfigTable::fail(std::string_view key, std::string_view cause, std::string remedy) const {
  const toml::node* node = position_->table->get(key);
  const toml::node& place = node != nullptr ? *node : *position_->table;
  throw InputError(file_of(place, *position_->document), place.source().begin.line, cause,
                   std::move(remedy));
}

}  // namespace common
