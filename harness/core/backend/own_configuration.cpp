#include "harness/core/backend/own_configuration.h"

#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "common/config_table.h"
#include "common/error.h"
#include "common/files.h"
#include "common/random.h"
#include "common/text.h"
#include "harness/core/backend/agent_profile.h"
#include "harness/core/backend/backend_file.h"
#include "harness/core/backend/template.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

nlohmann::json parse_json_file(const fs::path& file) {
  const auto within_depth = [](int depth, nlohmann::json::parse_event_t, nlohmann::json&) {
    if (depth > common::ConfigTable::kDeepestNesting) {
      throw common::InputError("it is nested more than 16 deep",
                               "give the sandbox's configuration");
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

nlohmann::json parse_toml_file(const fs::path& file) {
  // Its version is the sandbox's business.
  const auto top = common::ConfigTable::load(file, std::numeric_limits<int>::max());
  nlohmann::json document = nlohmann::json::object();
  for (const std::string& key : top.keys()) {
    document[key] = nlohmann::json::parse(top.json(key).value());
  }
  return document;
}

std::string with_grants(nlohmann::json document, const std::map<std::string, std::string>& grants) {
  const std::string mark = common::random_hex(8);
  for (const auto& [key, placeholder] : grants) {
    document[nlohmann::json::json_pointer("/" + common::replace_all(key, ".", "/"))] = mark + key;
  }
  std::string text = as_template(document.dump(1));
  for (const auto& [key, placeholder] : grants) {
    text = common::replace_all(text, common::concat("\"", mark, key, "\""), placeholder);
  }
  return text;
}

}  // namespace

std::vector<std::string> texts_under(const nlohmann::json& document, const std::string& key) {
  std::vector<std::string> texts;
  const std::string wanted = "/" + common::replace_all(key, ".", "/");
  const nlohmann::json leaves = document.flatten();
  for (const auto& [pointer, value] : leaves.items()) {
    std::string without_items = pointer;
    RE2::GlobalReplace(&without_items, R"(/\d+\b)", "");
    if (without_items == wanted && value.is_string()) {
      texts.push_back(value);
    }
  }
  return texts;
}

void adopt_configuration(Backend& backend, const BackendSetting& setting, const fs::path& file) {
  try {
    const nlohmann::json document =
        setting.kind == SettingKind::json_config ? parse_json_file(file) : parse_toml_file(file);
    std::ranges::copy(texts_under(document, setting.allow_list_key),
                      std::back_inserter(backend.wishes.allow_list));
    std::ranges::copy(texts_under(document, setting.handles_key),
                      std::back_inserter(backend.wishes.handles));
    for (const CommandRule& rule :
         backend.agent ? backend.agent->command_rules : std::vector<CommandRule>()) {
      if (!rule.beside.empty() && fs::is_directory(file.parent_path() / rule.beside)) {
        backend.expose.push_back(file.parent_path() / rule.beside);
      }
    }
    if (!setting.grants.empty()) {
      backend.files[setting.granted_file] = with_grants(document, setting.grants);
    }
  } catch (const nlohmann::json::exception& error) {
    throw common::InputError(file.native(), 0,
                             common::concat("not a configuration in JSON: ", error.what()),
                             "give the file that the sandbox itself reads");
  }
}

void adopt_oci_config(Backend& backend, const fs::path& file) {
  // Stands where a placeholder goes until the rest of the text has been escaped.
  const std::string mark = common::random_hex(8);
  std::string text;
  try {
    nlohmann::json config = parse_json_file(file);
    expose_bundle_path(backend, file.parent_path(), config.at("root").at("path"));
    nlohmann::json& mounts = config["mounts"];
    for (nlohmann::json& mount : mounts) {
      if (!is_bind_mount(mount)) {
        continue;
      }
      // What lies outside the bundle is the host's, and gets a decoy.
      const fs::path source =
          (file.parent_path() / mount.at("source").get<std::string>()).lexically_normal();
      mount["source"] = source.native();
      if (source.native().starts_with(file.parent_path().native() + "/")) {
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
