#include "harness/results/findings/toml_text.h"

#include <re2/re2.h>

#include <algorithm>

#include "common/config_table.h"
#include "common/error.h"

namespace sandproof::findings {
namespace {

using common::concat;
using common::ConfigTable;

constexpr size_t kWidth = 100;

bool same(const Document& one, const Document& other) {
  return nlohmann::json(one) == nlohmann::json(other);
}

std::string key_text(const std::string& key) {
  return RE2::FullMatch(key, R"([\w-]+)") ? key : common::json_quote(key);
}

std::string value_text(const Document& value);

/// Indented lines, each item with its comma.
std::string item_lines(const std::vector<Document>& items) {
  std::string lines;
  std::string line;
  for (const Document& item : items) {
    const std::string text = value_text(item);
    if (!line.empty() && line.size() + text.size() + 3 > kWidth) {
      lines += concat(" ", std::exchange(line, {}), "\n");
    }
    line += concat(" ", text, ",");
  }
  return line.empty() ? lines : concat(lines, " ", line, "\n");
}

std::string value_text(const Document& value) {
  std::vector<std::string> parts;
  if (value.is_object()) {
    for (const auto& item : value.items()) {
      parts.push_back(concat(key_text(item.key()), " = ", value_text(item.value())));
    }
    return concat("{ ", common::join(parts, ", "), " }");
  }
  if (value.is_array()) {
    std::transform(value.begin(), value.end(), std::back_inserter(parts), value_text);
    const std::string line = common::join(parts, ", ");
    return line.size() < kWidth ? concat("[", line, "]")
                                : concat("[\n", item_lines({value.begin(), value.end()}), "]");
  }
  if (!value.is_string()) {
    return value.dump();
  }
  const auto& text = value.get_ref<const std::string&>();
  if (text.ends_with('\n') && common::printable(text) == text) {
    return concat("\"\"\"\n",
                  common::replace_all(common::replace_all(text, "\\", "\\\\"), R"(""")", R"(""\")"),
                  "\"\"\"");
  }
  if (common::printable_line(text) != text) {
    return common::json_quote(text);
  }
  if (text.find('"') != std::string::npos && text.find('\'') == std::string::npos) {
    return concat("'", text, "'");
  }
  return value.dump();
}

std::string entry_text(const std::string& key, const Document& value) {
  return concat(key_text(key), " = ", value_text(value), "\n");
}

std::string table_text(const std::string& path, const Document& table) {
  std::string entries = path.empty() ? "" : concat("\n[", path, "]\n");
  std::string tables;
  for (const auto& item : table.items()) {
    if (item.value().is_object()) {
      tables +=
          table_text(concat(path, path.empty() ? "" : ".", key_text(item.key())), item.value());
    } else {
      entries += entry_text(item.key(), item.value());
    }
  }
  return entries + tables;
}

class LineEditor {
 public:
  explicit LineEditor(std::string_view text) {
    while (!text.empty()) {
      const size_t end = std::min(text.find('\n'), text.size());
      lines_.push_back(concat(text.substr(0, end), "\n"));
      text.remove_prefix(std::min(end + 1, text.size()));
    }
  }

  void edit_table(const ConfigTable& table, const std::string& path, const Document& wanted) {
    size_t last_entry = 0;
    for (const std::string& key : table.keys()) {
      const Document old = Document::parse(table.json(key).value_or("null"));
      const ConfigTable::Lines lines = table.lines(key);
      const bool is_tables = old.is_array() && !old.empty() && old[0].is_object();
      if (!old.is_object() && !is_tables) {
        last_entry = std::max(last_entry, lines.last);
      }
      if (!wanted.contains(key)) {
        replace(lines, "");
      } else if (same(old, wanted[key])) {
        continue;
      } else if (const auto inner = old.is_object() ? table.table(key) : std::nullopt) {
        edit_table(*inner, concat(path, key_text(key), "."), wanted[key]);
      } else if (wanted[key].is_array() && !lines.of_items.empty() &&
                 lines.first < lines.of_items.front() && lines.of_items.back() < lines.last) {
        edit_list(lines, old, wanted[key]);
      } else {
        replace(lines, entry_text(key, wanted[key]));
      }
    }
    for (const auto& item : wanted.items()) {
      if (table.has(item.key())) {
        continue;
      }
      if (item.value().is_object()) {
        appendix_ += table_text(path + key_text(item.key()), item.value());
      } else if (last_entry > 0) {
        lines_.at(last_entry - 1) += entry_text(item.key(), item.value());
      }
    }
  }

  [[nodiscard]] std::string text() const { return common::join(lines_, "") + appendix_; }

 private:
  void replace(const ConfigTable::Lines& lines, std::string text) {
    for (size_t line = lines.first; line <= lines.last; ++line) {
      lines_.at(line - 1) = std::exchange(text, {});
    }
  }

  /// Keeps each line whose items are still there, in a row. What is between two such is new.
  void edit_list(const ConfigTable::Lines& lines, const Document& old, const Document& wanted) {
    const std::vector<Document> items(wanted.begin(), wanted.end());
    auto next = items.begin();
    for (size_t line = lines.first + 1; line < lines.last; ++line) {
      std::vector<Document> own;
      for (size_t index = 0; index < old.size(); ++index) {
        if (lines.of_items.at(index) == line) {
          own.push_back(old[index]);
        }
      }
      const auto found = std::search(next, items.end(), own.begin(), own.end());
      std::string& text = lines_.at(line - 1);
      if (own.empty()) {
        continue;
      }
      text = found == items.end() ? "" : concat(item_lines({next, found}), text);
      next = found == items.end() ? next : found + std::ssize(own);
    }
    lines_.at(lines.last - 1).insert(0, item_lines({next, items.end()}));
  }

  std::vector<std::string> lines_;
  std::string appendix_;
};

}  // namespace

Document read_toml(const std::string& text) {
  const ConfigTable top = ConfigTable::parse(text, "");
  Document document = Document::object();
  for (const std::string& key : top.keys()) {
    document[key] = Document::parse(top.json(key).value_or("null"));
  }
  return document;
}

std::string rewrite_toml(const std::string& original, const Document& wanted) {
  try {
    LineEditor editor(original);
    editor.edit_table(ConfigTable::parse(original, ""), "", wanted);
    if (same(read_toml(editor.text()), wanted)) {
      return editor.text();
    }
  } catch (const common::InputError&) {
    return table_text("", wanted);
  }
  return table_text("", wanted);
}

}  // namespace sandproof::findings
