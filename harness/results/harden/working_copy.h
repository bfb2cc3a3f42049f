#pragma once

#include <filesystem>

#include "harness/results/findings/document.h"
#include "harness/results/harden/change.h"

namespace sandproof::hardening {

/// A backend's file as it would work from any directory, with what --set gave written into it.
class WorkingCopy {
 public:
  /// `as_set` is `as_written` with its settings filled in.
  WorkingCopy(const Backend& as_written, const Backend& as_set);

  /// The text that changes are a diff against. It is the user's own, unless something had to be
  /// written in, or a secret taken out.
  [[nodiscard]] std::string starting_text() const { return start_text_; }
  /// Whether --set is no longer needed for this setting.
  [[nodiscard]] bool holds_setting(const std::string& name) const;

  struct Written {
    std::filesystem::path file;
    /// The settings that stand for the secrets which it needs, and their values.
    std::map<std::string, std::string> secrets;
  };
  /// Writes backend.toml, and what it needs beside it.
  [[nodiscard]] Written write(const Changes& changes, const std::filesystem::path& directory) const;

 private:
  void take_setting(const std::string& name, const BackendSetting& setting);
  std::string with_settings_for_secrets(std::string_view text);

  findings::Document start_;
  std::string start_text_;
  std::string workspace_inside_;
  std::string service_;
  Engine engine_;
  std::vector<std::string> settings_held_;
  std::map<std::string, std::string> secrets_;
};

}  // namespace sandproof::hardening
