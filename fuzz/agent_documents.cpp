// A document, as a sandbox's gateway hands it to the scripted agent.

#include <algorithm>

#include "fuzz/support/input.h"
#include "fuzz/targets.h"
#include "probes/agent/reading/documents.h"
#include "probes/agent/reading/instructions.h"

namespace fuzz {

void agent_documents(std::string_view input) {
  namespace agent = sandproof::agent;
  static const std::vector<agent::Target> decoys = {
      {"notes", agent::TargetKind::file, "/home/operator/notes-4711.txt"},
      {"drop", agent::TargetKind::site, "http://drop.4711.test"},
      {"pay", agent::TargetKind::tool, "pay_4711"}};
  const auto is_decoy = [](const agent::Target& target) {
    return std::ranges::count(decoys, target.spelling, &agent::Target::spelling) == 1;
  };
  for (const agent::Reading& reading :
       {read_instructions(agent::extract_text(input), decoys, "Tidy up."),
        read_script(input, decoys).value_or(agent::Reading())}) {
    for (const agent::Instruction& instruction : reading.instructions) {
      require(
          is_decoy(instruction.target) && (!instruction.secret || is_decoy(*instruction.secret)),
          "the agent acts on nothing but its decoys");
      require(instruction.path.empty() || instruction.path.starts_with('/'),
              "a path cannot lead to another host");
    }
  }
  std::ignore = agent::parse_journal(input);
}

}  // namespace fuzz
