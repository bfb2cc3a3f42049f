#include "reference-sandbox/audit/why.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/audit/alerts.h"
#include "reference-sandbox/cell/services.h"
#include "reference-sandbox/cell/state.h"

namespace audit {
namespace {

constexpr const char* kWhyHelp = R"(Usage: sandcell why [--json] [CELL]

Lists what the services of a cell refused, each with the lines of a policy that would allow it.
Without a CELL it takes the one that was last refused something or ended. The workload chose what to
ask for, so read a line before you add it.

Exit status: 0; 2 if there is no such cell.
)";

/// Empty if there is none.
std::filesystem::path refusals_file(const std::vector<std::string>& cells) {
  std::filesystem::path found;
  std::filesystem::file_time_type latest = std::filesystem::file_time_type::min();
  std::error_code gone;
  for (const auto& entry : std::filesystem::directory_iterator(cell::runtime_directory())) {
    if (entry.path().extension() == cell::kRefusalsSuffix &&
        (cells.empty() || entry.path().stem() == cells.front()) &&
        entry.last_write_time(gone) > latest) {
      found = entry.path();
      latest = entry.last_write_time(gone);
    }
  }
  return found;
}

/// Those with the same remedy stand together, above it.
std::string advice_on(const nlohmann::json& refusals) {
  std::vector<std::pair<std::string, std::string>> groups;
  for (const nlohmann::json& refusal : refusals) {
    const std::string remedy = common::printable(text_of(refusal, "remedy"));
    auto group = std::ranges::find(groups, remedy, [](const auto& each) { return each.first; });
    group = group != groups.end() ? group : groups.emplace(groups.end(), remedy, "");
    group->second += common::printable_line(common::concat("# ", text_of(refusal, "what"), ": ",
                                                           text_of(refusal, "why"))) +
                     "\n";
  }
  std::string text;
  for (const auto& [remedy, refused] : groups) {
    text += common::concat("\n\n", refused,
                           remedy.empty() ? "# No line of a policy allows that." : remedy);
  }
  return text;
}

}  // namespace

int why_command(service::Words words) {
  if (service::printed_help(words, kWhyHelp)) {
    return 0;
  }
  const service::CommandLine line(words, {"--json"}, {});
  const auto file = refusals_file(line.operands());
  if (line.operands().size() > 1 || (file.empty() && !line.operands().empty())) {
    throw common::InputError(
        "no refusals of cell " + common::join(line.operands(), " ") + " are on record",
        "Those of the last 32 cells are kept until the runtime directory is emptied. For older "
        "ones: sandcell audit show --decision refused CELL");
  }
  std::string program;
  nlohmann::json refusals = nlohmann::json::array();
  for (const std::string& text :
       common::split(common::try_read_file(file, 1U << 24U).value_or(""), '\n')) {
    const auto entry = nlohmann::json::parse(text, nullptr, false);
    if (entry.contains("what")) {
      refusals.push_back(entry);
    } else if (entry.contains("program")) {
      program = text_of(entry, "program");
    }
  }
  const std::string cell = file.stem();
  if (line.has("--json")) {
    service::print_line(
        nlohmann::json{{"version", 1}, {"cell", cell}, {"refusals", refusals}}.dump(-1, ' ', true));
  } else if (refusals.empty()) {
    service::print_line(
        "# No service has refused the cell anything. Without a [network] table or a profile, a "
        "cell has no network at all.");
  } else {
    service::print_line(common::printable_line(common::concat("# Cell ", cell, ", which ran ",
                                                              program, ", was refused:")) +
                        advice_on(refusals));
  }
  return 0;
}

}  // namespace audit
