#include "reference-sandbox/artifacts/program.h"

#include <nlohmann/json.hpp>

namespace artifacts {

int run_program(std::span<const std::string> words, const Stages& stages) {
  return service::run(
      {"sandcell-artifacts",
       [&](service::Words all) { return export_command(all.subspan(1), stages) ? 0 : 1; },
       [&](service::Startup& startup) { serve(startup, stages); }},
      words);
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

}  // namespace artifacts
