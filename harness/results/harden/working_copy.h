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
  /// written in or masked.
  [[nodiscard]] std::string starting_text() const { return start_text_; }
  /// Whether a secret in it was masked.
  [[nodiscard]] bool lost_a_secret() const { return lost_a_secret_; }
  /// Whether --set is no longer needed for this setting.
  [[nodiscard]] bool holds_setting(const std::string& name) const;

  /// Writes backend.toml, and what it needs beside it. Returns that file's path.
  [[nodiscard]] std::filesystem::path write(const Changes& changes,
                                            const std::filesystem::path& directory) const;

 private:
  void take_setting(const std::string& name, const BackendSetting& setting);

  findings::Document start_;
  std::string start_text_;
  std::string workspace_inside_;
  std::vector<std::string> settings_held_;
  bool lost_a_secret_ = false;
};

}  // namespace sandproof::hardening
