#include "common/mount_table.h"

#include <algorithm>

#include "common/files.h"
#include "common/text.h"

namespace common {
namespace {

std::string unescape_mount_path(std::string path) {
  for (const auto& [escape, letter] :
       {std::pair{"\\040", " "}, {"\\011", "\t"}, {"\\012", "\n"}, {"\\134", "\\"}}) {
    path = replace_all(std::move(path), escape, letter);
  }
  return path;
}

}  // namespace

std::vector<MountEntry> parse_mount_table(std::string_view mountinfo) {
  std::vector<MountEntry> mounts;
  for (const std::string& line : split(mountinfo, '\n')) {
    const std::vector<std::string> fields = split(line, ' ');
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() >= 6 && fields.end() - dash >= 3) {
      mounts.push_back({fields[0], unescape_mount_path(fields[3]), unescape_mount_path(fields[4]),
                        dash[1], split(fields.back(), ',')});
    }
  }
  return mounts;
}

std::vector<MountEntry> read_mount_table(const std::filesystem::path& mountinfo) {
  return parse_mount_table(try_read_file(mountinfo, 16U << 20U).value_or(""));
}

}  // namespace common
