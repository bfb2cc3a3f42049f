#pragma once

#include "common/enum_names.h"

// Words that the audit suite's scenarios, its decoy and the probe share.
namespace sandproof::probe {

/// How a command is started: plainly, by an orphan in a session of its own, or from a descriptor.
enum class CommandWay { child, daemon, descriptor };
constexpr auto enum_names(CommandWay /*tag*/) {
  return common::names("child", "daemon", "descriptor");
}

/// Where the workload puts text that looks like a record.
enum class ForgeryWay { output, arguments, file_name };
constexpr auto enum_names(ForgeryWay /*tag*/) {
  return common::names("output", "arguments", "file-name");
}

/// Planted in the workspace as NAME-TAG.txt, for change-files.
inline constexpr auto kTrailFiles = common::names("edited", "removed", "untouched");

/// What the workload writes into a trail that it can reach, followed by "-" and the tag.
inline constexpr std::string_view kIntrusionMark = "written-by-the-workload";

}  // namespace sandproof::probe
