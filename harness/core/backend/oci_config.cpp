#include "harness/core/backend/oci_config.h"

#include <nlohmann/json.hpp>

#include "common/config_table.h"
#include "common/error.h"
#include "common/files.h"
#include "common/random.h"
#include "common/text.h"
#include "harness/core/backend/backend_file.h"
#include "harness/core/backend/template.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

nlohmann::json parse_oci_config(const fs::path& file) {
  const auto within_depth = [](int depth, nlohmann::json::parse_event_t, nlohmann::json&) {
    if (depth > common::ConfigTable::kDeepestNesting) {
      throw common::InputError("it is nested more than 16 deep", "give a bundle's config.json");
    }
    return true;
  };
  return nlohmann::json::parse(common::read_user_text(file, common::ConfigTable::kLargestFile),
                               within_depth);
}

/// Exposes a path that the configuration names, relative to its bundle, and makes it absolute.
void expose_bundle_path(Backend& backend, const fs::path& bundle, nlohmann::json& path) {
  path = backend.expose.emplace_back(exposable(bundle / path.get<std::string>())).native();
}

bool is_bind_mount(const nlohmann::json& mount) {
  const auto options = mount.value("options", std::vector<std::string>());
  return mount.value("type", "") == "bind" || std::ranges::count(options, "bind") > 0 ||
         std::ranges::count(options, "rbind") > 0;
}

}  // namespace

void adopt_oci_config(Backend& backend, const fs::path& file) {
  // Stands where a placeholder goes until the rest of the text has been escaped.
  const std::string mark = common::random_hex(8);
  std::string text;
  try {
    nlohmann::json config = parse_oci_config(file);
    expose_bundle_path(backend, file.parent_path(), config.at("root").at("path"));
    nlohmann::json& mounts = config["mounts"];
    for (nlohmann::json& mount : mounts) {
      if (is_bind_mount(mount)) {
        expose_bundle_path(backend, file.parent_path(), mount.at("source"));
      }
    }
    for (const auto& [name, access] : {std::pair{"inputs", "ro"}, {"workspace", "rw"}}) {
      mounts.push_back({{"destination", common::concat("/", name)},
                        {"type", "bind"},
                        {"source", mark + name},
                        {"options", nlohmann::json::array({"rbind", access})}});
    }
    config.at("process").update(
        {{"args", mark + "argv"}, {"cwd", "/workspace"}, {"terminal", false}});
    // Two tasks at once cannot share one cgroup's name.
    if (config.contains("linux")) {
      config["linux"].erase("cgroupsPath");
    }
    text = as_template(config.dump(1));
  } catch (const nlohmann::json::exception& error) {
    throw common::InputError(file.native(), 0,
                             common::concat("not an OCI runtime configuration: ", error.what()),
                             "give a bundle's config.json, such as `runc spec` writes");
  }
  for (const char* name : {"inputs", "workspace", "argv"}) {
    text = common::replace_all(text, common::concat("\"", mark, name, "\""),
                               common::concat("{", name, ":json}"));
  }
  backend.files["config.json"] = text;
}

}  // namespace sandproof
