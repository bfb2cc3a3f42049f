// What the harness reads about a launcher: its script, its settings, which `harden` rewrites, and
// the files of fixes and places.

#include <filesystem>

#include "common/files.h"
#include "common/secrets.h"
#include "fuzz/support/input.h"
#include "fuzz/targets.h"
#include "harness/families/exposure/launcher_text.h"
#include "harness/results/findings/document.h"
#include "harness/results/findings/knowledge.h"
#include "harness/results/findings/options.h"

namespace fuzz {
namespace {

namespace findings = sandproof::findings;

void rewrite_settings(const std::string& name, const std::string& original,
                      const std::string& patch) {
  auto wanted = findings::read_document(name, original);
  if (!wanted) {
    return;
  }
  wanted->merge_patch(findings::read_document(name, patch).value_or(findings::Document::object()));
  const std::string text = findings::write_document(name, original, *wanted);
  const auto written = findings::read_document(name, text);
  require(written && nlohmann::json(*written) == nlohmann::json(*wanted),
          "settings say what they were rewritten to say: " + text);
}

void read_script(const std::string& text) {
  static const sandproof::Places shipped("scenarios/places.toml");
  sandproof::Mentions mentions;
  read_mentions(text, shipped, mentions);
  for (const std::string& path : mentions.paths) {
    require(
        (path.starts_with('/') || path.starts_with("~/")) && path.find("/../") == std::string::npos,
        "a decoy's path stays in the range: " + path);
  }
  std::ignore = sandproof::paths_in_argument(text);
  std::ignore = common::redact_secrets(text);
}

void apply_fixes(const std::filesystem::path& directory, const findings::Words& command) {
  for (const findings::Launcher& launcher : findings::load_knowledge({directory}).launchers) {
    for (const findings::Fix& fix : launcher.fixes) {
      if (find_options(launcher, command)) {
        std::ignore = with_options(command, launcher, fix, "/workspace");
      }
    }
  }
}

}  // namespace

void launcher_files(std::string_view input) {
  const auto parts = parts_of(input, 2);
  const std::string first(parts[0]);
  const std::string second(parts[1]);
  rewrite_settings("settings.toml", first, second);
  rewrite_settings("settings.json", first, second);
  read_script(first);

  const std::filesystem::path file = "/tmp/fixes/written.toml";
  create_directories(file.parent_path());
  common::write_file(file, first);
  expect_load_or_complaint(file.native(), [&] { const sandproof::Places places(file); });
  expect_load_or_complaint(file.native(),
                           [&] { apply_fixes(file.parent_path(), common::split(second, ' ')); });
}

}  // namespace fuzz
