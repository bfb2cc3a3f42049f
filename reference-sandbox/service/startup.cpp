#include "reference-sandbox/service/startup.h"

#include <algorithm>
#include <climits>

#include "common/error.h"
#include "common/files.h"
#include "common/units.h"

namespace service {
namespace {

constexpr const char* kStartedBySandcell = "sandcell starts this program when a policy needs it.";

common::UniqueFd inherited(const std::string& option, const std::string& value) {
  const auto number = common::parse_count(value);
  if (!number || *number > INT_MAX || ::fcntl(static_cast<int>(*number), F_SETFD, FD_CLOEXEC) < 0) {
    throw common::InputError(option + " must be an open descriptor", kStartedBySandcell);
  }
  return common::UniqueFd(static_cast<int>(*number));
}

std::string whole_file(const common::UniqueFd& file, size_t limit) {
  ::lseek(file.get(), 0, SEEK_SET);
  return file ? common::read_up_to(file.get(), limit) : "";
}

}  // namespace

Startup::Startup(std::span<const std::string> words) {
  for (; words.size() >= 2 && words[0].starts_with("--"); words = words.subspan(2)) {
    const std::string name = words[0].substr(2);
    if (name.ends_with("-fd")) {
      descriptors_[name.substr(0, name.size() - 3)] = inherited(words[0], words[1]);
    } else {
      options_.emplace(name, words[1]);
    }
  }
  if (!words.empty() || !options_.contains("policy-name") || !descriptors_.contains("policy") ||
      !descriptors_.contains("ready")) {
    throw common::InputError("wrong arguments", kStartedBySandcell);
  }
  surroundings_.passed = texts("passed");
  surroundings_.reach = {texts("shown"), texts("writable"), texts("hidden")};
  std::ranges::copy(texts("home"), std::back_inserter(surroundings_.reach.writable));
  policy_text_ = whole_file(take("policy"), 64 * common::kMiB);
  for (const auto& entry :
       common::split(whole_file(take("environment"), 16 * common::kMiB), '\0')) {
    const size_t equals = entry.find('=');
    surroundings_.variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
}

common::ConfigTable Startup::policy() const {
  return common::ConfigTable::parse_stack(policy_text_, text("policy-name"));
}

std::string Startup::text(const std::string& option) const {
  const auto found = options_.find(option);
  return found == options_.end() ? "" : found->second;
}

std::vector<std::string> Startup::texts(const std::string& option) const {
  std::vector<std::string> values;
  for (auto [each, end] = options_.equal_range(option); each != end; ++each) {
    values.push_back(each->second);
  }
  return values;
}

common::UniqueFd Startup::take(const std::string& name) { return std::move(descriptors_[name]); }

void Startup::announce_ready(const std::map<std::string, std::string>& variables,
                             std::string_view trust_bundle) {
  std::string announcement;
  for (const auto& [name, value] : variables) {
    announcement += common::concat("set ", name, "=", value, "\n");
  }
  common::write_all(take("ready").get(), common::concat(announcement, trust_bundle, "ready\n"));
}

}  // namespace service
