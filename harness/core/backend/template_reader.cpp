#include "harness/core/backend/template_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/error.h"
#include "common/text.h"
#include "harness/core/backend/settings.h"
#include "harness/core/backend/template.h"

namespace sandproof {

using common::ConfigTable;

TemplateReader::TemplateReader(const std::map<std::string, BackendSetting>& settings) {
  for (const auto& [name, setting] : settings) {
    settings_.push_back(common::concat(kSettingPrefix, name));
  }
}

std::string TemplateReader::text(const ConfigTable& table, const std::string& key,
                                 std::string fallback) {
  return checked(table, key, table.optional_text(key).value_or(std::move(fallback)));
}

std::vector<std::string> TemplateReader::command(const ConfigTable& table, const std::string& key) {
  std::vector<std::string> words = table.texts(key);
  for (const std::string& word : words) {
    checked(table, key, word);
  }
  if (table.has(key) && (words.empty() || words[0].empty())) {
    table.fail(key, fmt::format("\"{}\" names no program", key), "begin it with one");
  }
  return words;
}

std::map<std::string, std::string> TemplateReader::texts_by_name(const ConfigTable& top,
                                                                 const std::string& key,
                                                                 const RE2& valid_name) {
  std::map<std::string, std::string> texts;
  const auto table = top.table(key);
  for (const std::string& name : table ? table->keys() : std::vector<std::string>()) {
    if (!RE2::FullMatch(name, valid_name)) {
      table->fail(name, fmt::format("\"{}\" is no valid name in [{}]", name, key),
                  "use a plain name, in quotes if it has a dot");
    }
    texts[name] = text(*table, name, "");
  }
  return texts;
}

std::string TemplateReader::checked(const ConfigTable& table, const std::string& key,
                                    std::string text) {
  try {
    const std::vector<std::string> names = placeholders_in(text);
    used_.insert(names.begin(), names.end());
    for (const std::string& name : names) {
      if (name.starts_with(kSettingPrefix) && std::ranges::count(settings_, name) == 0) {
        throw common::InputError(fmt::format("unknown placeholder {{{}}}", name),
                                 fmt::format("declare it as [{}]", name));
      }
    }
  } catch (const common::InputError& error) {
    table.fail(key, error.what(), error.remedy());
  }
  return text;
}

}  // namespace sandproof
