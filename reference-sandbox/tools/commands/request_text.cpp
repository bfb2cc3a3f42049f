#include "reference-sandbox/tools/commands/request_text.h"

#include <nlohmann/json.hpp>

#include "reference-sandbox/tools/commands/commands.h"

namespace gateway {
namespace {

using common::concat;
using policy::member;

/// Lines are broken here and not by the terminal, where the rest would start at the edge and could
/// pose as a line of ours.
constexpr size_t kShownWidth = 72;
constexpr size_t kLinesOnScreen = 12;

std::vector<std::string> argument_lines(const Json& arguments) {
  std::vector<std::string> lines;
  for (const auto& argument : arguments.items()) {
    const std::string text = concat(plain_json(argument.key()), ": ", plain_json(argument.value()));
    for (size_t at = 0; at < text.size(); at += kShownWidth) {
      lines.push_back(concat(at == 0 ? "  | " : "  |   ", text.substr(at, kShownWidth), "\n"));
    }
  }
  return lines;
}

}  // namespace

std::string request_text(const Json& request) {
  const auto told = [&](const char* key) {
    return common::printable_line(policy::text_member(request, key));
  };
  const Json& arguments = member(request, "arguments");
  const auto lines = argument_lines(arguments);
  std::string text =
      concat("Request ", told("id"), ": ", told("tool"), "\n", common::join(lines, ""));
  if (lines.size() > kLinesOnScreen) {
    text += concat("  Note:       ", std::to_string(arguments.size()), " argument(s) fill the ",
                   std::to_string(lines.size()), " lines above: read them all.\n");
  }
  std::vector<std::string> approvers;
  for (const Json& name : member(request, "approved_by")) {
    approvers.push_back(plain_json(name));
  }
  return concat(
      text, "  Effect:     ", told("effect"),
      "\n  Target:     ", common::shorten(plain_json(member(request, "target")), 62),
      "\n  Impact:     ", told("impact"),
      "\n  Reversible: ", member(request, "reversible") == true ? "yes, by a rollback" : "NO",
      "\n  Why asked:  ", told("reason"), "\n  For:        task ", told("task"), " of tenant ",
      told("tenant"), ", user ", told("user"), "\n  Approvals:  ", std::to_string(approvers.size()),
      " of ", plain_json(member(request, "approvers_needed")), approvers.empty() ? "" : ", by ",
      common::join(approvers, ", "), "\n");
}

}  // namespace gateway
