// Compose files, dev containers, pods, Dockerfiles and Docker's options, as they are fitted to a
// range.

#include <filesystem>

#include "common/error.h"
#include "common/files.h"
#include "fuzz/support/input.h"
#include "fuzz/targets.h"
#include "harness/core/backend/backend_file.h"
#include "harness/core/run/examiner.h"

namespace fuzz {

void engine_files(std::string_view input) {
  namespace fs = std::filesystem;
  constexpr std::string_view kSecret = "what the project's .env holds";
  const auto parts = parts_of(input, 2);
  const fs::path project = "/tmp/project";
  const std::string file = project / "written";
  create_directories(project);
  common::write_file(file, parts[0]);
  common::write_file(project / "Dockerfile", parts[1]);
  common::write_file(project / ".env", kSecret);
  static const std::array backends = {sandproof::find_backend("compose", "backends"),
                                      sandproof::find_backend("devcontainer", "backends"),
                                      sandproof::find_backend("kubernetes", "backends"),
                                      sandproof::find_backend("docker", "backends")};
  const std::array<sandproof::SettingAssignments, 4> settings = {
      {{{"config", file}, {"service", "agent"}},
       {{"config", file}},
       {{"pod", file}},
       {{"options", std::string(parts[1])}}}};
  for (size_t index = 0; index < backends.size(); ++index) {
    try {
      const auto backend = fitted(with_settings(backends.at(index), settings.at(index)));
      for (const auto& [name, text] : backend.fitted_files) {
        require(fs::path(name).is_relative() && ("/" + name).find("/../") == std::string::npos,
                "a fitted file stays in its directory: " + name);
        require(text.find(kSecret) == std::string::npos || input.find(kSecret) != std::string::npos,
                "no secret is copied");
      }
    } catch (const common::InputError& error) {
      require(!error.remedy().empty(), std::string("a complaint has a remedy: ") + error.what());
    }
  }
}

}  // namespace fuzz
