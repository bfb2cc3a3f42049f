#include "reference-sandbox/cell/profiles.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "common/error.h"
#include "common/files.h"
#include "reference-sandbox/cell/paths.h"

namespace cell {
namespace {

constexpr auto kBuiltInProfiles = std::to_array<BuiltInProfile>({
#include "profiles.inc"
});
constexpr size_t kMostLayers = 128;

const BuiltInProfile* find_built_in(std::string_view name) {
  const auto* found = std::ranges::find(kBuiltInProfiles, name, &BuiltInProfile::name);
  return found != kBuiltInProfiles.end() ? found : nullptr;
}

std::string own_profile_directory(const std::string& home) {
  const char* settings = std::getenv("XDG_CONFIG_HOME");
  return (settings != nullptr && settings[0] == '/' ? settings : home + "/.config") +
         "/sandcell/profiles";
}

common::InputError unknown_profile(const std::string& name) {
  std::vector<std::string> names;
  names.reserve(kBuiltInProfiles.size());
  for (const BuiltInProfile& profile : kBuiltInProfiles) {
    names.emplace_back(profile.name);
  }
  return common::InputError("unknown profile " + common::shorten(name, 80),
                            common::suggest(name, names));
}

class Gathering {
 public:
  explicit Gathering(std::string home) : home_(std::move(home)) {}

  void add_named_in(const common::ConfigTable& table, const std::string& key) {
    const auto names = table.is_text(key) ? std::vector{table.text(key)} : table.texts(key);
    for (const std::string& name : names) {
      if (!add(name, table.directory_of(key))) {
        const auto error = unknown_profile(name);
        table.fail(key, error.what(), error.remedy());
      }
    }
  }

  /// False if there is no profile of that name. One that is met again adds nothing.
  bool add(const std::string& name, const std::string& directory) {
    const BuiltInProfile* built_in = find_built_in(name);
    std::string file = built_in != nullptr ? "profile " + name : file_for(name, directory);
    if (file.empty() || !seen_.insert(built_in != nullptr ? file : trace_path(file).end).second) {
      return !file.empty();
    }
    if (seen_.size() > kMostLayers) {
      throw common::InputError(file, 0, "more than 128 profiles are extended", "Merge some.");
    }
    const std::string text = built_in != nullptr
                                 ? std::string(built_in->text)
                                 : common::read_user_text(file, common::ConfigTable::kLargestFile);
    extended.layers += common::ConfigTable::layer(text, file);
    // Most built-in ones extend nothing, and need not be parsed twice.
    if (built_in == nullptr || text.find("\nextends") != std::string::npos) {
      const auto table = common::ConfigTable::parse(text, file);
      add_named_in(table, "extends");
      add_named_in(table, "profile");
    }
    if (built_in == nullptr) {
      extended.files.push_back(std::move(file));
    }
    return true;
  }

  Extended extended;

 private:
  [[nodiscard]] std::string file_for(const std::string& name, const std::string& directory) const {
    if (name.starts_with("~/")) {
      return home_ + name.substr(1);
    }
    if (name.find('/') != std::string::npos || name.ends_with(".toml")) {
      return absolute_path(name, directory);
    }
    const auto file = common::concat(own_profile_directory(home_), "/", name, ".toml");
    return ::access(file.c_str(), F_OK) == 0 ? file : "";
  }

  std::string home_;
  std::set<std::string> seen_;
};

}  // namespace

std::span<const BuiltInProfile> built_in_profiles() { return kBuiltInProfiles; }

Extended gather_extended(const common::ConfigTable& policy, const std::vector<std::string>& chosen,
                         const std::string& home) {
  Gathering gathering(home);
  gathering.add_named_in(policy, "extends");
  if (chosen.empty()) {
    gathering.add_named_in(policy, "profile");
  }
  for (const std::string& name : chosen) {
    if (!gathering.add(name, "")) {
      throw unknown_profile(name);
    }
  }
  return std::move(gathering.extended);
}

std::string describe_profiles(std::span<const std::string> names) {
  std::string text;
  for (const std::string& name : names) {
    if (find_built_in(name) == nullptr) {
      throw unknown_profile(name);
    }
    text += find_built_in(name)->text;
  }
  for (const auto& [name, source] :
       built_in_profiles().first(names.empty() ? kBuiltInProfiles.size() : 0)) {
    text += common::concat(name, std::string(std::max<size_t>(name.size(), 12) - name.size(), ' '),
                           source.substr(1, source.find('\n')));
  }
  return text;
}

}  // namespace cell
