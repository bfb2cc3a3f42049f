#include "reference-sandbox/artifacts/program.h"

#include <cstdio>
#include <nlohmann/json.hpp>

#include "reference-sandbox/cell/command_line.h"

namespace artifacts {

int run_program(std::span<const std::string> words, const Stages& stages) try {
  const std::string command = words.empty() ? "" : words[0];
  if (command == "export") {
    return export_command(words.subspan(1), stages) ? 0 : 1;
  }
  serve(words, stages);
  return 0;
} catch (const std::exception& error) {
  std::fputs(common::describe("sandcell", error).c_str(), stderr);
  return cell::kOwnFailure;
}

std::string describe_export(const nlohmann::json& answer) {
  const std::string path = answer.at("path");
  if (answer.at("released") != true) {
    return common::printable_line(
        common::concat("refused ", path, ": ", answer.at("reason").get<std::string>()));
  }
  const auto field = [&](const char* key) {
    return answer.at("manifest").at(key).get<std::string>();
  };
  return common::printable_line(common::concat("released ", path, " to ", field("destination"),
                                               " as ", field("name"), " (", field("type"), ", ",
                                               field("class"), ")"));
}

void fail_as_changeable(const common::ConfigTable& table, const std::string& key,
                        const std::string& path) {
  table.fail(key, "the workload could change " + path,
             "Keep it outside the workspace and every other writable path.");
}

}  // namespace artifacts
