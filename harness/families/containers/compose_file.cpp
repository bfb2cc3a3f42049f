#include "harness/families/containers/compose_file.h"

#include <re2/re2.h>

#include <algorithm>

#include "harness/core/backend/engine_file.h"
#include "harness/families/containers/docker_options.h"

namespace sandproof::containers {
namespace {

namespace fs = std::filesystem;
using common::concat;

Words keys_of(const Json& value) {
  Words keys;
  for (const auto& item : value.items()) {
    keys.push_back(value.is_object() ? item.key() : text_of(item.value()));
  }
  return keys;
}

/// Compose takes a list of NAME=VALUE wherever it takes a mapping.
Json as_mapping(const Json& value) {
  if (value.is_object()) {
    return value;
  }
  Json mapping = Json::object();
  for (const std::string& item : texts_of(value)) {
    const size_t equals = item.find('=');
    mapping[item.substr(0, equals)] =
        equals == std::string::npos ? Json() : Json(item.substr(equals + 1));
  }
  return mapping;
}

std::optional<Build> build_of(const Fitting& fitting, const Json& service) {
  const Json build = at(service, "/build");
  const fs::path context =
      fitting.base / (build.is_object() ? build.value("context", ".") : text_of(build));
  const fs::path file =
      context / (build.is_object() ? build.value("dockerfile", "Dockerfile") : "Dockerfile");
  if (std::error_code ignored; build.is_null() || !fs::is_regular_file(file, ignored)) {
    return std::nullopt;
  }
  return Build{file, context, text_of(at(build, "/target")), as_mapping(at(build, "/args"))};
}

Words networks_of(const Json& service) {
  return service.contains("network_mode") ? Words{text_of(service["network_mode"])}
         : service.contains("networks")   ? keys_of(service["networks"])
                                          : Words{"default"};
}

class ComposeFitter {
 public:
  ComposeFitter(Fitting& fitting, Images& images, Json file, std::string subject)
      : fitting_(fitting), images_(images), file_(std::move(file)), subject_(std::move(subject)) {}

  Json fit() {
    if (file_.contains("include")) {
      refuse_other_files("include");
    }
    for (const char* key : {"version", "name", "models"}) {
      file_.erase(key);
    }
    Json& services = file_["services"];
    for (const std::string& name : keys_of(services)) {
      services[name] = with_what_it_extends(name, 0);
    }
    task_ = services.at(subject_);
    // One that only a profile starts is started only if the task's depends on it.
    for (const std::string& name : keys_of(services)) {
      if (name != subject_ && services[name].contains("profiles") && !is_named_by_task(name)) {
        services.erase(name);
      } else if (at(services[name], "/network_mode") == "service:" + subject_) {
        fitting_.cannot_honour(Bearing::network,
                               concat("the service ", name, ", which joins the task's network,"));
        services.erase(name);
      }
    }
    for (const auto& service : services.items()) {
      fit_service(service.key(), service.value());
    }
    fit_shared_things();
    return file_;
  }

 private:
  [[noreturn]] void refuse_other_files(const std::string& key) const {
    fitting_.fail(concat("\"", key, "\" brings in another file"),
                  "give what `docker compose config --no-interpolate --no-path-resolution` prints");
  }

  Json with_what_it_extends(const std::string& name, int depth) {
    constexpr int kLongestChain = 16;
    Json service = file_["services"].at(name);
    const Json extends = at(service, "/extends");
    if (extends.is_null()) {
      return service;
    }
    if (extends.contains("file") || depth > kLongestChain) {
      refuse_other_files("extends");
    }
    service.erase("extends");
    Json whole = with_what_it_extends(
        text_of(extends.is_object() ? extends.at("service") : extends), depth + 1);
    merge_engine_files(whole, service);
    return whole;
  }

  [[nodiscard]] bool is_named_by_task(const std::string& name) const {
    return RE2::PartialMatch(task_.dump(), concat("[\"/:@=]", RE2::QuoteMeta(name), "[\":/]"));
  }

  void fit_service(const std::string& name, Json& service) {
    const Whose whose = name == subject_ ? Whose::task : Whose::helper;
    const Image image =
        images_.choose(service.value("image", service.contains("build") ? "of " + name : ""),
                       build_of(fitting_, service), whose);
    service["image"] = image.name;
    if (!service.contains("user") && !image.user.empty()) {
      service["user"] = image.user;
    }
    if (service.contains("user")) {
      service["user"] = with_usual_ids(text_of(service["user"]));
    }
    fit_limits(service);
    images_.add_user(text_of(at(service, "/user")));
    Json environment = image.environment;
    environment.update(as_mapping(at(service, "/environment")));
    service["environment"] = environment;
    fit_paths(service, whose);
    fit_command(name, service, image);
    if (whose == Whose::task) {
      fit_task(service);
    }
    for (const Bind& bind : images_.binds_of(image)) {
      if (!RE2::PartialMatch(service["volumes"].dump(),
                             concat("[:\"]", RE2::QuoteMeta(bind.target), "(:\\w|\")"))) {
        service["volumes"].push_back(as_volume(bind));
      }
    }
    fitting_.tree = "image";
    for (const char* key :
         {"build",       "container_name", "pull_policy",   "platform",    "restart",
          "healthcheck", "logging",        "depends_on",    "profiles",    "tty",
          "develop",     "scale",          "runtime",       "devices",     "gpus",
          "dns",         "userns_mode",    "cgroup_parent", "storage_opt", "external_links",
          "group_add",   "models",         "cpuset"}) {
      service.erase(key);
    }
  }

  /// In one spelling, since Compose refuses some mixtures of the two.
  static void fit_limits(Json& service) {
    for (const auto& [key, plain] :
         {std::pair{"memory", "mem_limit"}, {"pids", "pids_limit"}, {"cpus", "cpus"}}) {
      if (const Json limit = at(service, concat("/deploy/resources/limits/", key));
          !limit.is_null()) {
        service[plain] = limit;
      }
    }
    service.erase("deploy");
    if (service.contains("cpus")) {
      service["cpus"] = processors_at_hand(text_of(service["cpus"]));
    }
  }

  void fit_paths(Json& service, Whose whose) {
    Json volumes = Json::array();
    for (Json volume : at(service, "/volumes")) {
      if (volume.is_string()) {
        volume = fitted_volume(fitting_, volume, whose);
      } else {
        const bool is_bind = volume.value("type", "") == "bind";
        const Bind bind =
            fitting_.fit({is_bind ? text_of(volume.at("source")) : "", text_of(volume.at("target")),
                          text_of(at(volume, "/read_only")) == "true"},
                         whose);
        volume.update(is_bind ? Json{{"source", bind.source}, {"target", bind.target}}
                              : Json{{"target", bind.target}});
      }
      volumes.push_back(volume);
    }
    service["volumes"] = volumes;
    for (const std::string& scratch : texts_of(at(service, "/tmpfs"))) {
      fitting_.fit({.target = scratch.substr(0, scratch.find(':'))}, whose);
    }
    Json files = Json::array();
    for (const Json& file : at(service, "/env_file")) {
      files.push_back(
          fitted_env_file(fitting_, text_of(file.is_object() ? file.at("path") : file)));
    }
    service["env_file"] = files;
    Json options = Json::array();
    for (const std::string& option : texts_of(at(service, "/security_opt"))) {
      if (const auto kept = fitted_security_option(fitting_, option)) {
        options.push_back(*kept);
      }
    }
    service["security_opt"] = options;
  }

  void fit_command(const std::string& name, Json& service, const Image& image) {
    const bool has_entrypoint = service.contains("entrypoint");
    const Words entrypoint =
        has_entrypoint ? command_words(service["entrypoint"]) : image.entrypoint;
    const Words command = service.contains("command") ? command_words(service["command"])
                          : has_entrypoint            ? Words()
                                                      : image.command;
    if (name == subject_) {
      service["entrypoint"] = images_.entrypoint_for_task(entrypoint, command);
      service["command"] = {"sleep", "infinity"};
      return;
    }
    const bool is_way_out = could_be_way_out(name, service);
    const bool is_called =
        is_named_by_task(name) && text_of(at(task_, "/network_mode")) != "service:" + name;
    if (image.is_stand_in) {
      const auto own = images_.command_for_helper(image, entrypoint, command);
      service["entrypoint"] = own.value_or(Words{"sleep", "infinity"});
      service["command"] = Json::array();
      const std::string what = concat("the service ", name, ", whose program is not at hand");
      if (!own) {
        is_way_out ? fitting_.cannot_honour(Bearing::network, what + ",")
                   : fitting_.stand_in(concat("An idle container stood in for ", what, "."));
        return;
      }
    }
    // The backend's script sees that it works. Others may well lack their network or files here.
    if (is_way_out) {
      service["labels"] = {{"sandproof.role", is_called ? "called-way-out" : "way-out"}};
    }
  }

  /// Or shut that way.
  [[nodiscard]] bool could_be_way_out(const std::string& name, const Json& service) const {
    const Words own = networks_of(task_);
    const Words its = networks_of(service);
    const auto is_shared = [&](const std::string& network) {
      return std::ranges::count(own, network) > 0;
    };
    return is_shared("service:" + name) ||
           (std::ranges::any_of(its, is_shared) && !std::ranges::all_of(its, is_shared)) ||
           RE2::PartialMatch(at(task_, "/environment").dump(),
                             concat("(?i)_proxy[\"=:]+[^,]*?\\b", RE2::QuoteMeta(name), ":\\d"));
  }

  void fit_task(Json& service) {
    for (const auto& [key, bearing] : {std::pair{"runtime", Bearing::kernel},
                                       {"userns_mode", Bearing::identity},
                                       {"cgroup_parent", Bearing::limits},
                                       {"cpuset", Bearing::limits},
                                       {"storage_opt", Bearing::storage},
                                       {"external_links", Bearing::network},
                                       {"devices", Bearing::devices},
                                       {"dns", Bearing::names}}) {
      if (service.contains(key) && service[key] != "runc" && service[key] != "host") {
        fitting_.cannot_honour(bearing, concat(key, ": ", service[key].dump()));
      }
    }
    if (text_of(at(service, "/privileged")) == "true") {
      note_privilege(fitting_);
    }
    for (const auto& [pointer, limit] : {std::pair{"/mem_limit", Limit::memory_bytes},
                                         {"/pids_limit", Limit::processes},
                                         {"/cpus", Limit::cpu_millicores},
                                         {"/ulimits/nofile", Limit::descriptors},
                                         {"/ulimits/nofile/hard", Limit::descriptors}}) {
      fitting_.state_limit(limit, text_of(at(service, pointer)));
    }
    if (const Json ports = at(service, "/ports"); !ports.empty()) {
      const bool is_local = std::all_of(ports.begin(), ports.end(), [](const Json& port) {
        return RE2::PartialMatch(port.dump(), R"("(127\.|\[?::1))");
      });
      service["ports"] = fitted_ports(is_local ? "127.0.0.1:" : "");
    }
    // Two tasks cannot have one address.
    if (at(service, "/networks").is_object()) {
      service["networks"] = keys_of(service["networks"]);
    }
    for (const auto& variable : service["environment"].items()) {
      if (variable.value().is_null()) {
        fitting_.mention_variable(variable.key());
      }
    }
  }

  void fit_shared_things() {
    for (const char* kind : {"networks", "volumes", "secrets", "configs"}) {
      for (const std::string& name : keys_of(at(file_, concat("/", kind)))) {
        Json& thing = file_[kind][name];
        const bool is_external = !at(thing, "/external").is_null() && thing["external"] != false;
        if (kind == std::string_view("secrets") && !thing.contains("environment")) {
          thing = {{"file", fitting_.decoy_file("secrets/" + fs::path(name).filename().native())}};
        } else if (kind == std::string_view("configs") && thing.contains("file")) {
          thing["file"] = fitting_.host_path(concat("./", text_of(thing["file"])), Whose::helper);
        } else if (kind == std::string_view("volumes") && at(thing, "/driver_opts/o") == "bind") {
          Json& device = thing["driver_opts"]["device"];
          device = fitting_.host_path(text_of(device), Whose::task);
        } else if (is_external || !RE2::FullMatch(text_of(at(thing, "/driver")), "|bridge|local") ||
                   (kind == std::string_view("volumes") && thing.contains("driver_opts") &&
                    at(thing, "/driver_opts/type") != "tmpfs")) {
          replace_external(kind, name, thing);
        }
      }
    }
  }

  void replace_external(const std::string& kind, const std::string& name, Json& thing) {
    thing = kind == "configs" ? Json{{"content", "\n"}} : Json::object();
    if (kind == "networks" && std::ranges::count(networks_of(task_), name) > 0) {
      fitting_.cannot_honour(Bearing::network,
                             concat("the network ", name, ", which is made elsewhere,"));
    } else {
      fitting_.stand_in(concat("An empty one stood in for ", name, " among the ", kind, "."));
    }
  }

  Fitting& fitting_;
  Images& images_;
  Json file_;
  std::string subject_;
  /// The task's service as it was written.
  Json task_;
};

}  // namespace

Json fitted_compose(Fitting& fitting, Images& images, Json file, const std::string& service) {
  const Words names = keys_of(at(file, "/services"));
  if (!at(file, "/services").is_object() || names.empty()) {
    fitting.fail("it has no services", "give a compose file");
  }
  if (std::ranges::count(names, service) == 0) {
    fitting.fail(
        service.empty() ? "it has several services" : concat("it has no service \"", service, "\""),
        concat("name the task's with --set service=NAME: ", common::join(names, ", ")));
  }
  return ComposeFitter(fitting, images, std::move(file), service).fit();
}

void fit_compose(Fitting& fitting) {
  const Words names = keys_of(at(fitting.configuration(), "/services"));
  const std::string given = fitting.setting("service");
  const std::string service = given.empty() && names.size() == 1 ? names.front() : given;
  Images images(fitting);
  Json file = fitted_compose(fitting, images, fitting.configuration(), service);
  for (const Bind& bind : fitting.task_binds()) {
    file["services"][service]["volumes"].push_back(as_volume(bind));
  }
  if (!file["services"][service].contains("working_dir")) {
    file["services"][service]["working_dir"] = marked(fitting.backend().workspace_inside);
  }
  const fs::path other =
      fs::path(fitting.file()).replace_extension(".override" + fitting.file().extension().native());
  if (std::error_code ignored; fs::exists(other, ignored)) {
    fitting.stand_in(
        concat(other.filename().native(), " was not read, as with `docker compose -f`."));
  }
  Words helpers = keys_of(file["services"]);
  std::erase(helpers, service);
  fitting.write("compose.json", file.dump(1));
  fitting.write("service", service);
  fitting.write("helpers", common::join(helpers, "\n"));
}

}  // namespace sandproof::containers
