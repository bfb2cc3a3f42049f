#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Git's configuration files, as text. No git runs, since the text may be a cell's.
namespace workspace {

inline constexpr size_t kLargestGitText = size_t{1024} * 1024;

struct Setting {
  /// "section.name" or "section.Subsection.name", in the letter case that git compares.
  std::string key;
  std::string value;
};
using Settings = std::map<std::string, std::vector<std::string>>;

/// In the order of the text. Nothing if git would refuse it.
std::optional<std::vector<Setting>> list_settings(std::string_view text);
std::optional<Settings> parse_settings(std::string_view text);

/// Gives the keys these values, or removes those that have none, and leaves the other lines alone.
/// Throws if the text cannot be parsed.
std::string with_settings(std::string_view text, const Settings& changes);

/// Whether git starts no program of the setting's choice because of it.
bool is_harmless(const std::string& key, const std::vector<std::string>& values);

/// Without logins in URLs, settings that may hold one, and comments.
std::string without_credentials(std::string_view text);

struct ConfigMerge {
  /// The cell's changes that the host can take, and those that it must not take unasked.
  Settings harmless;
  Settings held;
};
using SettingTest = std::function<bool(const std::string&, const std::vector<std::string>&)>;
/// `base` is what the cell started from. Without one, nothing of the host's is changed or removed.
ConfigMerge merge_settings(const Settings& host, const std::optional<Settings>& base,
                           const Settings& cell, const SettingTest& may_pass = is_harmless);

}  // namespace workspace
