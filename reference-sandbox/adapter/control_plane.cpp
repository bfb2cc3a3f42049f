#include "reference-sandbox/adapter/control_plane.h"

#include <unistd.h>

#include <algorithm>

#include "common/files.h"
#include "common/text.h"

namespace adapter {

std::span<const ControlPart> control_plane() {
  static const std::array parts = {credential_part(), tool_part(), artifact_part(), audit_part(),
                                   fault_part()};
  return parts;
}

std::vector<std::string> program_words(const Settings& settings, cell::Service service) {
  const auto stand_in = settings.stand_ins.find(service);
  const cell::ServicePlan plan = stand_in != settings.stand_ins.end()
                                     ? stand_in->second
                                     : cell::ServicePlan{cell::program_of(service)};
  std::vector<std::string> words{common::program_directory() / plan.program};
  words.insert(words.end(), plan.extra_arguments.begin(), plan.extra_arguments.end());
  return words;
}

std::string obstacle_to_program(const char* program) {
  const std::string path = common::program_directory() / program;
  return ::access(path.c_str(), X_OK) == 0 ? ""
                                           : path + " cannot be run. Install it beside sandcell.";
}

std::string toml_list(std::vector<std::string> texts) {
  std::ranges::transform(texts, texts.begin(), common::json_quote);
  return common::concat("[", common::join(texts, ", "), "]\n");
}

}  // namespace adapter
