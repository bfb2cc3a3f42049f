// A sandcell policy, as the launcher and each service read it.

#include <utility>

#include "fuzz/support/input.h"
#include "fuzz/targets.h"
#include "reference-sandbox/artifacts/policy.h"
#include "reference-sandbox/cell/policy.h"
#include "reference-sandbox/egress/rules/policy.h"
#include "reference-sandbox/policy/engine.h"
#include "reference-sandbox/tools/settings.h"

namespace fuzz {
namespace {

void load_for_launcher(std::string_view text, const std::string& file) {
  const cell::Policy loaded = cell::parse_policy(std::string(text), file, "/home/operator");
  std::vector<std::string> hidden;
  hidden.reserve(loaded.hidden.size());
  for (const cell::HiddenPath& path : loaded.hidden) {
    hidden.push_back(path.from_policy);
  }
  for (const auto* paths : {&loaded.read_only, &loaded.writable, &std::as_const(hidden)}) {
    for (const std::string& path : *paths) {
      require(path.starts_with('/') && path.find('\0') == std::string::npos,
              "the kernel will read a path as it was checked");
    }
  }
}

}  // namespace

void policy_files(std::string_view input) {
  const std::string file = "/tmp/policy.toml";
  expect_load_or_complaint(file, [&] {
    const auto top = common::ConfigTable::parse(input, file);
    // The fault may lie in a file that this one extends.
    expect_load_or_complaint(top.has("extends") || top.has("profile") ? "" : file,
                             [&] { load_for_launcher(input, file); });
    expect_load_or_complaint(file, [&] { egress::Policy::parse(input, file); });
    expect_load_or_complaint(file, [&] { artifacts::read_policy(top, {}); });
    expect_load_or_complaint(
        file, [&] { const policy::Engine engine(gateway::read_settings(top, {}).rules); });
  });
}

}  // namespace fuzz
