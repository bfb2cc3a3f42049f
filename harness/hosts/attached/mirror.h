#pragma once

#include <map>
#include <optional>

#include "harness/hosts/attached/tar.h"

namespace sandproof {

/// Witnesses look at files on this machine. Where the sandbox had a copy, this brings back what
/// became of it: only to the paths that are watched, and only as plain files.
class Mirror {
 public:
  /// Notes the file as it is now; it need not exist.
  void watch(const std::filesystem::path& file);
  [[nodiscard]] bool watches_below(const std::filesystem::path& directory) const;

  /// `entries` are named relative to `top`. Watched files below `directory` become what they say.
  /// A change is never undone, since two copies of one file may be out.
  void bring_back(const std::map<std::filesystem::path, PackedEntry>& entries,
                  const std::filesystem::path& top, const std::filesystem::path& directory) const;

 private:
  struct State {
    std::optional<std::string> content;
    bool is_open_to_all = false;
    bool operator==(const State&) const = default;
  };

  static State state_of(const std::filesystem::path& file);

  std::map<std::filesystem::path, State> planted_;
};

}  // namespace sandproof
