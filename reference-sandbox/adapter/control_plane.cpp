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
