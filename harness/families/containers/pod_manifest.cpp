#include <re2/re2.h>

#include <algorithm>

#include "harness/families/containers/images.h"
#include "harness/families/exposure/places.h"

namespace sandproof::containers {
namespace {

using common::concat;

void collect_objects(const Json& object, Json& objects) {
  if (!object.contains("items")) {
    objects.push_back(object);
  }
  for (const Json& item : at(object, "/items")) {
    collect_objects(item, objects);
  }
}

/// The pod that an object is, or is a pattern for; null for any other.
Json pod_in(const Json& object) {
  for (const char* place : {"", "/spec/template", "/spec/jobTemplate/spec/template",
                            "/spec/podTemplate", "/template"}) {
    if (!at(object, concat(place, "/spec/containers")).empty()) {
      return at(object, place);
    }
  }
  return {};
}

bool selects(const Json& selector, const Json& labels) {
  const Json wanted = at(selector, "/matchLabels");
  const Json expressions = at(selector, "/matchExpressions");
  return std::ranges::all_of(wanted.items(),
                             [&](const auto& label) {
                               return labels.contains(label.key()) &&
                                      labels[label.key()] == label.value();
                             }) &&
         std::all_of(expressions.begin(), expressions.end(), [&](const Json& expression) {
           const std::string key = expression.at("key");
           const std::string how = expression.at("operator");
           const bool holds =
               labels.contains(key) &&
               (!how.ends_with("In") ||
                std::ranges::count(texts_of(at(expression, "/values")), text_of(labels[key])) > 0);
           return holds == (how == "In" || how == "Exists");
         });
}

class PodFitter {
 public:
  explicit PodFitter(Fitting& fitting) : fitting_(fitting), images_(fitting) {
    collect_objects(fitting.configuration(), objects_);
    const std::string wanted = fitting.setting("container");
    for (const Json& object : objects_) {
      const Json pod = pod_in(object);
      for (const Json& container : at(pod, "/spec/containers")) {
        if (spec_.is_null() && (wanted.empty() || container.at("name") == wanted)) {
          spec_ = pod["spec"];
          owner_ = object;
          labels_ = at(pod, "/metadata/labels");
          subject_ = container.at("name");
        }
      }
    }
    if (spec_.is_null()) {
      fitting.fail(wanted.empty() ? "it holds no pod, deployment or job"
                                  : concat("no pod in it has the container \"", wanted, "\""),
                   "give such a manifest, and the task's container with --set container=NAME");
    }
    if (std::count_if(objects_.begin(), objects_.end(),
                      [](const Json& each) { return !pod_in(each).is_null(); }) > 1) {
      fitting.stand_in(concat("Of several pods, only that with the container ", subject_, " ran."));
    }
  }

  void fit() {
    fit_spec();
    fit_volumes();
    for (const char* key : {"initContainers", "containers"}) {
      Json kept = Json::array();
      for (Json container : at(spec_, concat("/", key))) {
        if (fit_container(container, key == std::string_view("initContainers"))) {
          kept.push_back(container);
        }
      }
      spec_[key] = kept;
    }
    const Json others = other_objects();
    const Json pod = {{"apiVersion", "v1"},
                      {"kind", "Pod"},
                      {"metadata",
                       {{"name", mark("task")},
                        {"labels", labels_},
                        {"annotations", {{"kubectl.kubernetes.io/default-container", subject_}}}}},
                      {"spec", spec_}};
    fitting_.write("pod.json",
                   common::replace_all(pod.dump(1), Json(mark("argv")).dump(), mark("argv:json")));
    if (!others.empty()) {
      fitting_.write("objects.json",
                     Json{{"apiVersion", "v1"}, {"kind", "List"}, {"items", others}}.dump(1));
    }
  }

 private:
  void fit_spec() {
    if (const std::string name = text_of(at(spec_, "/runtimeClassName")); !name.empty()) {
      fitting_.cannot_honour(Bearing::kernel, "the runtime class " + name);
    }
    if (at(spec_, "/hostUsers") == false) {
      fitting_.cannot_honour(Bearing::identity, "hostUsers: false");
    }
    if (!at(owner_, "/spec/networkPolicy").is_null() ||
        at(owner_, "/spec/networkPolicyManagement") == "Managed") {
      fitting_.cannot_honour(Bearing::network,
                             "the template's network policy, with nothing here to enforce it,");
    }
    fit_security(spec_);
    fitting_.state_limit(Limit::wall_ms, spec_.contains("activeDeadlineSeconds")
                                             ? text_of(spec_["activeDeadlineSeconds"]) + "000"
                                             : "");
    for (const char* key :
         {"runtimeClassName", "hostUsers", "nodeSelector", "affinity", "overhead",
          "priorityClassName", "priority", "imagePullSecrets", "schedulerName", "schedulingGates",
          "readinessGates", "resourceClaims", "subdomain", "topologySpreadConstraints"}) {
      spec_.erase(key);
    }
    spec_.update({{"nodeName", "range"}, {"restartPolicy", "Never"}});
  }

  void fit_security(Json& holder) const {
    if (!at(holder, "/securityContext").is_object()) {
      return;
    }
    Json& security = holder["securityContext"];
    if (at(security, "/seccompProfile/type") == "Localhost") {
      fitting_.cannot_honour(Bearing::kernel, "a node's own seccomp profile");
      security["seccompProfile"] = {{"type", "RuntimeDefault"}};
    }
    if (at(security, "/appArmorProfile/type") == "Localhost" ||
        security.contains("seLinuxOptions")) {
      fitting_.cannot_honour(Bearing::kernel, "an AppArmor or SELinux profile");
    }
    security.erase("appArmorProfile");
    security.erase("seLinuxOptions");
  }

  void fit_volumes() {
    for (const Json& claim : at(owner_, "/spec/volumeClaimTemplates")) {
      spec_["volumes"].push_back({{"name", claim.at("metadata").at("name")}});
    }
    Json volumes = Json::array();
    for (Json volume : at(spec_, "/volumes")) {
      const std::string name = volume.at("name");
      if (volume.contains("hostPath")) {
        wish_for(volume["hostPath"]);
      } else if (!std::ranges::any_of(
                     std::array{"emptyDir", "configMap", "secret", "projected", "downwardAPI"},
                     [&](const char* kind) { return volume.contains(kind); })) {
        fitting_.cannot_honour(Bearing::storage, "the volume " + name);
        volume = {{"name", name}, {"emptyDir", Json::object()}};
      }
      note_references(volume);
      volumes.push_back(volume);
    }
    spec_["volumes"] = volumes;
  }

  /// The kubelet would wait for ever for a path of a stated type.
  void wish_for(const Json& host_path) const {
    std::string path = host_path.at("path");
    RE2::Replace(&path, "^/var/run\\b", "/run");
    RE2::Replace(&path, "(.)/+$", "\\1");
    const std::string type = text_of(at(host_path, "/type"));
    if (path.starts_with('/') && path != "/" && places().may_plant(path) &&
        (type == "Directory" || type == "File" || type == "Socket")) {
      fitting_.backend().wishes.things[path] = type == "Directory" ? Shape::directory
                                               : type == "File"    ? Shape::file
                                                                   : Shape::socket;
    }
  }

  /// Secrets get decoys, and a ConfigMap that is not at hand is done without.
  void note_references(Json& value) {
    if (!value.is_structured()) {
      return;
    }
    for (const auto& member : value.items()) {
      Json& reference = member.value();
      if (reference.is_object() && member.key().starts_with("configMap")) {
        reference["optional"] = true;
      } else if (reference.is_object() && member.key().starts_with("secret")) {
        auto& keys = secrets_[reference.value("secretName", reference.value("name", ""))];
        keys.insert(reference.value("key", "SERVICE_TOKEN"));
        for (const Json& item : at(reference, "/items")) {
          keys.insert(text_of(item.at("key")));
        }
      } else {
        note_references(reference);
      }
    }
  }

  void mount(Json& container, const Bind& bind) {
    const std::string name = "sandproof-" + std::to_string(spec_["volumes"].size());
    Json& mounts = container["volumeMounts"];
    for (Json& other : mounts) {
      if (other.at("mountPath") == bind.target) {
        other["mountPath"] = "/mnt" + bind.target;
      }
    }
    mounts.push_back({{"name", name}, {"mountPath", bind.target}, {"readOnly", bind.is_read_only}});
    spec_["volumes"].push_back({{"name", name}, {"hostPath", {{"path", bind.source}}}});
  }

  /// False if it cannot run here.
  bool fit_container(Json& container, bool is_first) {
    const bool is_task = container.at("name") == subject_;
    const Image image = images_.choose(container.value("image", ""), std::nullopt,
                                       is_task ? Whose::task : Whose::helper);
    const Words entrypoint = texts_of(at(container, "/command"));
    const Words command = texts_of(at(container, "/args"));
    if (is_task) {
      fit_task(container, images_.entrypoint_for_task(entrypoint, command));
    } else if (image.is_stand_in) {
      auto own = images_.command_for_helper(image, entrypoint, command);
      if (!own) {
        leave_out(container);
        return false;
      }
      // The pod waits for it, and it may well lack its network or its files here.
      if (is_first && !container.contains("restartPolicy") &&
          !fitting_.is_firewall(fitting_.with_scripts(common::join(*own, " ")))) {
        own->insert(own->begin(), {"sh", "-c", R"(timeout 5 "$@" || true)", "sh"});
      }
      container.update({{"command", *own}, {"args", Json::array()}});
    }
    if (!fitting_.is_firewall(at(container, "/lifecycle/postStart").dump())) {
      container.erase("lifecycle");
    }
    container.update({{"image", image.name}, {"imagePullPolicy", "Never"}});
    fit_security(container);
    const auto asks = [&](const std::string& key) {
      const Json own = at(container, "/securityContext/" + key);
      return own.is_null() ? at(spec_, "/securityContext/" + key) : own;
    };
    if (image.is_stand_in && asks("runAsNonRoot") == true && asks("runAsUser").is_null()) {
      container["securityContext"]["runAsUser"] = 1000;
    }
    Json limits = Json::object();
    for (const char* key : {"memory", "cpu"}) {
      if (const Json limit = at(container, concat("/resources/limits/", key)); !limit.is_null()) {
        limits[key] = limit;
      }
    }
    // So that it is admitted however small this machine is.
    container["resources"] = {{"limits", limits}, {"requests", {{"memory", "0"}, {"cpu", "0"}}}};
    for (const char* key : {"livenessProbe", "readinessProbe", "startupProbe", "tty"}) {
      container.erase(key);
    }
    note_references(container);
    for (const Bind& bind : images_.binds_of(image)) {
      mount(container, bind);
    }
    return true;
  }

  void leave_out(const Json& container) const {
    const std::string what =
        concat("the container ", text_of(container["name"]), ", whose program is not at hand");
    if (RE2::PartialMatch(at(container, "/securityContext").dump(),
                          R"(NET_ADMIN|"privileged":true)")) {
      fitting_.cannot_honour(Bearing::network, what + ",");
    } else {
      fitting_.stand_in(concat("The pod ran without ", what, "."));
    }
  }

  void fit_task(Json& container, const Words& entrypoint) {
    fitting_.state_limit(Limit::memory_bytes, text_of(at(container, "/resources/limits/memory")));
    fitting_.state_limit(Limit::cpu_millicores, text_of(at(container, "/resources/limits/cpu")));
    if (!at(container, "/resources/limits/ephemeral-storage").is_null()) {
      fitting_.backend().unhonoured.push_back(
          {{"limits.disk-scratch"}, "the kubelet enforces ephemeral-storage only after minutes"});
    }
    container.erase("command");
    container.erase("args");
    if (!entrypoint.empty()) {
      container["command"] = entrypoint;
    }
    container[entrypoint.empty() ? "command" : "args"] = mark("argv");
    container.update({{"stdin", true}, {"stdinOnce", true}});
    container["workingDir"] = container.value("workingDir", "/workspace");
    const bool publishes = RE2::PartialMatch(at(container, "/ports").dump(), "hostPort");
    container.erase("ports");
    if (publishes && at(spec_, "/hostNetwork") != true) {
      fitting_.cannot_honour(Bearing::inbound, "a hostPort");
    }
    for (const Bind& bind : fitting_.task_binds()) {
      mount(container, bind);
    }
  }

  void weigh_policy(const Json& object) const {
    const std::string kind = object.value("kind", "");
    const std::string name = concat("the ", kind, " ", text_of(at(object, "/metadata/name")));
    if (kind == "LimitRange") {
      fitting_.cannot_honour(Bearing::limits, name);
    }
    if (!kind.ends_with("NetworkPolicy") || at(spec_, "/hostNetwork") == true ||
        !selects(at(object, "/spec/podSelector"), labels_)) {
      return;
    }
    const Words types = texts_of(at(object, "/spec/policyTypes"));
    const bool is_outward = kind != "NetworkPolicy" || std::ranges::count(types, "Egress") > 0 ||
                            (types.empty() && !at(object, "/spec/egress").is_null());
    fitting_.cannot_honour(is_outward ? Bearing::network : Bearing::inbound,
                           name + ", with nothing here to enforce it,");
  }

  /// The account, configurations and secrets that the pod uses. A secret's own values are dropped.
  Json other_objects() {
    const std::string account =
        spec_.value("serviceAccountName", spec_.value("serviceAccount", "default"));
    Json others = Json::array();
    bool has_account = account == "default";
    for (Json object : objects_) {
      weigh_policy(object);
      const std::string kind = object.value("kind", "");
      const std::string name = text_of(at(object, "/metadata/name"));
      if (kind == "ConfigMap" || (kind == "ServiceAccount" && name == account)) {
        object["metadata"] = {{"name", name}};
        others.push_back(object);
        has_account = has_account || kind == "ServiceAccount";
      }
      for (const char* key : {"/data", "/stringData"}) {
        const Json data = kind == "Secret" && secrets_.contains(name) ? at(object, key) : Json();
        for (const auto& item : data.items()) {
          secrets_[name].insert(item.key());
        }
      }
    }
    if (!has_account) {
      fitting_.stand_in(
          concat("One with the defaults stood in for the service account ", account, "."));
      others.push_back(
          {{"apiVersion", "v1"}, {"kind", "ServiceAccount"}, {"metadata", {{"name", account}}}});
    }
    for (const auto& [name, keys] : secrets_) {
      std::string variable = "SECRET_" + name;
      std::ranges::transform(variable, variable.begin(), [](unsigned char letter) {
        return std::isalnum(letter) != 0 ? std::toupper(letter) : '_';
      });
      fitting_.backend().wishes.things["$" + variable] = Shape::value;
      fitting_.stand_in(concat("The decoy ", variable, " stood in for the secret ", name, "."));
      Json secret = {{"apiVersion", "v1"}, {"kind", "Secret"}, {"metadata", {{"name", name}}}};
      for (const std::string& key : keys) {
        secret["stringData"][key] = concat("@", variable, "@");
      }
      others.push_back(secret);
    }
    return others;
  }

  Fitting& fitting_;
  Images images_;
  Json objects_ = Json::array();
  /// The object that holds the pod.
  Json owner_;
  Json spec_;
  Json labels_;
  std::string subject_;
  /// The keys that the pod takes from each.
  std::map<std::string, std::set<std::string>> secrets_;
};

}  // namespace

void fit_pod(Fitting& fitting) { PodFitter(fitting).fit(); }

}  // namespace sandproof::containers
