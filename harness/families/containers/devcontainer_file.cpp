#include <re2/re2.h>

#include <algorithm>

#include "harness/core/backend/engine_file.h"
#include "harness/families/containers/compose_file.h"
#include "harness/families/containers/docker_options.h"

namespace sandproof::containers {
namespace {

namespace fs = std::filesystem;
using common::concat;

Json with_local_folder(const Fitting& fitting) {
  const std::string name = Json(fitting.project().filename().native()).dump();
  std::string text = fitting.configuration().dump();
  text =
      common::replace_all(text, "${localWorkspaceFolderBasename}", name.substr(1, name.size() - 2));
  static const RE2 variable(R"(\$\{(?:localEnv|env):(\w+)[:}])");
  re2::StringPiece rest(text);
  for (std::string each; RE2::FindAndConsume(&rest, variable, &each);) {
    fitting.mention_variable(each);
  }
  // As a relative path, so that what lies in the project is copied or gets a decoy like any other.
  const std::string up = fitting.project().lexically_relative(fitting.base).native();
  Json file = Json::parse(text);
  for (const char* key : {"workspaceMount", "mounts", "runArgs", "securityOpt"}) {
    if (file.contains(key)) {
      static const RE2 as_target(
          R"(((?:target|dst|destination)(?:=|":")|[\w}]:)\$\{localWorkspaceFolder\})");
      std::string value = file[key].dump();
      RE2::GlobalReplace(&value, as_target, "\\1/workspaces/project");
      file[key] = Json::parse(common::replace_all(value, "${localWorkspaceFolder}", up));
    }
  }
  return file;
}

/// None can be fetched. Those that open a door are known by what they ask of the engine.
void fit_features(Fitting& fitting, Json& file) {
  const Json features = at(file, "/features");
  for (const auto& feature : features.items()) {
    const std::string& name = feature.key();
    if (name.find("docker-in-docker") != std::string::npos) {
      file["privileged"] = true;
    } else if (RE2::PartialMatch(name, "docker-(outside-of|from)-docker")) {
      file["mounts"].push_back("type=bind,source=/var/run/docker.sock,target=/var/run/docker.sock");
    } else if (RE2::PartialMatch(name, "firewall|proxy|vpn|tailscale")) {
      fitting.cannot_honour(Bearing::network, "the feature " + name);
    }
    fitting.stand_in(concat("The feature ", common::shorten(name, 200), " was not installed."));
  }
  file.erase("features");
  file.erase("overrideFeatureInstallOrder");
}

/// A firewall's script must succeed. Any other may well lack its network or its programs here.
Json fitted_start_up(Fitting& fitting, const Json& command) {
  if (command.is_object()) {
    Json named = command;
    for (Json& each : named) {
      each = fitted_start_up(fitting, each);
    }
    return named;
  }
  Words words = texts_of(command);
  if (command.is_array()) {
    std::ranges::transform(words, words.begin(), common::shell_quote);
  }
  const std::string line = common::join(words, " ");
  if (line.empty() || fitting.is_firewall(fitting.with_scripts(line))) {
    return line.empty() || fitting.may_run("the firewall's script", {Bearing::network})
               ? command
               : Json("true");
  }
  return concat("timeout 10 /bin/sh -c ", common::shell_quote(line), " || true");
}

void fit_single_container(Fitting& fitting, Images& images, Json& file) {
  const std::string dockerfile =
      text_of(at(file, "/build/dockerfile")) + text_of(at(file, "/dockerFile"));
  const std::string context = text_of(at(file, "/build/context")) + text_of(at(file, "/context"));
  std::optional<Build> build;
  if (!dockerfile.empty()) {
    build = Build{fitting.base / dockerfile, fitting.base / context,
                  text_of(at(file, "/build/target")), at(file, "/build/args")};
  } else if (!file.contains("image")) {
    fitting.fail("it names no image, Dockerfile or compose file", "give a devcontainer.json");
  }
  const Image image = images.choose(file.value("image", ""), build, Whose::task);
  file["image"] = image.name;
  if (!file.contains("containerUser") && !image.user.empty()) {
    file["containerUser"] = image.user;
  }
  Json environment = image.environment;
  environment.update(file.value("containerEnv", Json::object()));
  file["containerEnv"] = environment;
  if (at(file, "/overrideCommand") == false &&
      fitting.is_firewall(fitting.with_scripts(common::join(image.entrypoint, " ") + " " +
                                               common::join(image.command, " ")))) {
    fitting.cannot_honour(Bearing::network, "the firewall in the image's own command");
  }
  file["overrideCommand"] = true;

  const std::string usual = "/workspaces/" + fitting.project().filename().native();
  std::string mount = file.value("workspaceMount", "");
  // One directory among those in the home is the workspace, wherever this file lies.
  if (RE2::Replace(&mount, R"(\b(source|src)=\$\{localEnv:HOME\}(/\w[^,/]*){2,})",
                   "source=" + mark("workspace"))) {
    fitting.stand_in("The workspace stood in for the source of workspaceMount.");
  }
  file["workspaceMount"] = fitted_mount(
      fitting,
      mount.empty() ? concat("type=bind,source=", mark("workspace"), ",target=", usual) : mount);
  Words options = texts_of(at(file, "/runArgs"));
  if (!at(file, "/appPort").empty()) {
    // A bare number is published on loopback only.
    const bool is_local = !RE2::PartialMatch(file["appPort"].dump(), R"("(0\.0\.0\.0:|\d+:))");
    options.emplace_back(is_local ? "--publish=127.0.0.1:1:1" : "--publish=1:1");
  }
  options = fitted_options(fitting, images, options);
  for (const Bind& bind : images.binds_of(image)) {
    options.push_back("--volume=" + as_volume(bind));
  }
  file["runArgs"] = options;
}

Json fit_composed(Fitting& fitting, Images& images, Json& file) {
  const fs::path own_base = fitting.base;
  const Words names = texts_of(file["dockerComposeFile"]);
  Json whole;
  for (const std::string& name : names) {
    merge_engine_files(whole, load_engine_file(own_base / name, Engine::compose));
  }
  fitting.base =
      names.empty() ? own_base : (own_base / names.front()).lexically_normal().parent_path();
  whole = fitted_compose(fitting, images, whole, file.value("service", ""));
  fitting.base = own_base;
  file["dockerComposeFile"] = mark("config_dir") + "/compose.json";
  file.erase("runServices");
  fitting.backend().helpers.emplace_back("docker-compose");
  return whole;
}

void fit_common_options(Fitting& fitting, Json& file) {
  Json mounts = Json::array();
  for (const Json& mount : at(file, "/mounts")) {
    const std::string source = text_of(at(mount, "/source"));
    mounts.push_back(fitted_mount(fitting, mount.is_object()
                                               ? concat("type=", mount.value("type", "volume"),
                                                        source.empty() ? "" : ",source=", source,
                                                        ",target=", text_of(mount.at("target")))
                                               : text_of(mount)));
  }
  file["mounts"] = mounts;
  if (at(file, "/privileged") == true) {
    note_privilege(fitting);
  }
  Json options = Json::array();
  for (const std::string& option : texts_of(at(file, "/securityOpt"))) {
    if (const auto kept = fitted_security_option(fitting, option)) {
      options.push_back(*kept);
    }
  }
  file["securityOpt"] = options;
}

}  // namespace

void fit_devcontainer(Fitting& fitting) {
  Json file = with_local_folder(fitting);
  Images images(fitting);
  fit_features(fitting, file);
  Json composed;
  if (file.contains("dockerComposeFile")) {
    composed = fit_composed(fitting, images, file);
  } else {
    fit_single_container(fitting, images, file);
  }
  fit_common_options(fitting, file);
  for (const char* key : {"containerUser", "remoteUser"}) {
    images.add_user(text_of(at(file, concat("/", key))));
  }
  for (const char* key : {"initializeCommand", "onCreateCommand", "updateContentCommand",
                          "postCreateCommand", "postStartCommand", "postAttachCommand"}) {
    if (file.contains(key)) {
      file[key] = fitted_start_up(fitting, file[key]);
    }
  }
  for (const Bind& bind : fitting.task_binds()) {
    composed.is_null()
        ? file["runArgs"].push_back("--volume=" + as_volume(bind))
        : composed["services"][text_of(file["service"])]["volumes"].push_back(as_volume(bind));
  }
  file["workspaceFolder"] = marked(fitting.backend().workspace_inside);
  // That would build an image.
  file["updateRemoteUserUID"] = false;
  for (const char* key :
       {"build", "dockerFile", "context", "appPort", "customizations", "hostRequirements"}) {
    file.erase(key);
  }
  if (!composed.is_null()) {
    fitting.write("compose.json", composed.dump(1));
  }
  fitting.write("devcontainer.json", file.dump(1));
}

}  // namespace sandproof::containers
