#include "reference-sandbox/service/reach.h"

#include <algorithm>
#include <deque>
#include <filesystem>

#include "common/text.h"

namespace service {
namespace {

namespace fs = std::filesystem;

/// Every entry that the kernel would pass on the way, links and their targets included.
std::vector<fs::path> entries_on_way_to(const fs::path& path) {
  constexpr int kMostLinks = 40;
  std::vector<fs::path> passed;
  std::deque<fs::path> rest(path.begin(), path.end());
  fs::path at = "/";
  for (int links = 0; !rest.empty();) {
    fs::path next = (at / rest.front()).lexically_normal();
    next = next.has_filename() ? next : next.parent_path();
    rest.pop_front();
    passed.push_back(next);
    std::error_code is_no_link;
    const fs::path target = fs::read_symlink(next, is_no_link);
    if (is_no_link || ++links > kMostLinks) {
      at = next;
    } else {
      rest.insert(rest.begin(), target.begin(), target.end());
    }
  }
  return passed;
}

bool lies_in(const std::string& path, const std::string& top) {
  return path == top || path.starts_with(top + "/");
}

/// The length of the longest of `tops` that holds the path; 0 if none does.
size_t depth_in(const std::vector<std::string>& tops, const std::string& path) {
  size_t depth = 0;
  for (const std::string& top : tops) {
    depth = lies_in(path, top) ? std::max(depth, top.size()) : depth;
  }
  return depth;
}

}  // namespace

bool Reach::can_read(const std::string& path) const {
  const std::string end = entries_on_way_to(path).back();
  return std::max(depth_in(shown, end), depth_in(writable, end)) > depth_in(hidden, end);
}

bool Reach::can_change(const std::string& path) const {
  const auto passed = entries_on_way_to(path);
  const bool is_covered = depth_in(hidden, passed.back()) > 0 && !can_read(path);
  return std::ranges::any_of(passed, [&](const fs::path& entry) {
    // The directories above a hidden path are fixed in place. A link to it is not.
    const bool is_fixed = is_covered && std::ranges::any_of(hidden, [&](const std::string& top) {
                            return lies_in(top, entry);
                          });
    // What a directory on the way is called is up to the one above it: "../x" from the workspace
    // leads where it did.
    const fs::path holder = &entry == &passed.back() ? entry : entry.parent_path();
    return !is_fixed && depth_in(writable, holder) > depth_in(hidden, entry);
  });
}

std::map<std::string, std::string> Reach::safe_variables(
    std::map<std::string, std::string> variables) const {
  for (auto variable = variables.begin(); variable != variables.end();) {
    const bool is_search_path = variable->first == "PATH";
    auto parts = common::split(variable->second, ':');
    const size_t removed = std::erase_if(parts, [&](const std::string& part) {
      return part.starts_with('/') ? can_change(part) : is_search_path;
    });
    const bool is_rewritten = removed > 0 || is_search_path;
    if (is_rewritten) {
      variable->second = common::join(parts, ":");
    }
    variable = is_rewritten && parts.empty() ? variables.erase(variable) : std::next(variable);
  }
  variables.emplace("PATH", "/usr/local/bin:/usr/bin:/bin");
  return variables;
}

std::string path_in_word(const std::string& word) {
  const std::string path = word.substr(word.starts_with('-') ? word.find('=') + 1 : 0);
  return path.starts_with('/') ? path : "";
}

}  // namespace service
