#pragma once

#include <re2/re2.h>

#include <set>

#include "common/config_table.h"
#include "harness/core/backend/backend.h"

namespace sandproof {

/// Reads a backend file's templates, and keeps track of the placeholders that they use.
class TemplateReader {
 public:
  explicit TemplateReader(const std::map<std::string, BackendSetting>& settings);

  std::string text(const common::ConfigTable& table, const std::string& key, std::string fallback);
  std::vector<std::string> command(const common::ConfigTable& table, const std::string& key);
  std::map<std::string, std::string> texts_by_name(const common::ConfigTable& top,
                                                   const std::string& key, const RE2& valid_name);
  /// For text that was made from the key's value.
  std::string checked(const common::ConfigTable& table, const std::string& key, std::string text);

  [[nodiscard]] const std::set<std::string>& used() const { return used_; }

 private:
  std::vector<std::string> settings_;
  std::set<std::string> used_;
};

}  // namespace sandproof
