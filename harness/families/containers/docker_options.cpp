#include "harness/families/containers/docker_options.h"

#include <re2/re2.h>

#include <algorithm>

#include "harness/core/backend/shell_words.h"
#include "harness/core/backend/template.h"

namespace sandproof::containers {
namespace {

namespace fs = std::filesystem;
using common::concat;

/// The options with a value that need a look, by each of their spellings.
std::string long_name_of(const std::string& spelling) {
  const std::map<std::string, std::string> others = {{"-v", "--volume"},
                                                     {"-p", "--publish"},
                                                     {"-u", "--user"},
                                                     {"-m", "--memory"},
                                                     {"--net", "--network"}};
  static const RE2 known(
      "--(volume|mount|tmpfs|cpuset-cpus|publish|user|memory|network|env-file|security-opt|pids-"
      "limit|cpus|ulimit|"
      "runtime|userns|cgroup-parent|storage-opt|volumes-from|link|ip6?|network-alias|name|restart|"
      "pull|platform|gpus|device|dns|log-driver|log-opt|cidfile|label-file|entrypoint|group-add)");
  return others.contains(spelling)         ? others.at(spelling)
         : RE2::FullMatch(spelling, known) ? spelling
                                           : "";
}

/// True if it is left out.
bool is_beyond_range(Fitting& fitting, const std::string& name, const std::string& value) {
  const std::map<std::string, Bearing> bearings = {
      {"--runtime", Bearing::kernel},       {"--userns", Bearing::identity},
      {"--cgroup-parent", Bearing::limits}, {"--storage-opt", Bearing::storage},
      {"--volumes-from", Bearing::storage}, {"--link", Bearing::network},
      {"--network", Bearing::network},      {"--device", Bearing::devices},
      {"--cpuset-cpus", Bearing::limits},   {"--dns", Bearing::names}};
  static const RE2 at_hand("--(runtime=runc|userns=host|network=(none|host|bridge|default))");
  const std::string option = concat(name, "=", value);
  if (bearings.contains(name) && !RE2::FullMatch(option, at_hand)) {
    fitting.cannot_honour(bearings.at(name), option);
    return true;
  }
  if (name == "--gpus" || (name == "--group-add" && !RE2::FullMatch(value, R"(\d+|root)"))) {
    fitting.stand_in(concat(option, " was left out."));
    return true;
  }
  // The harness names, starts and ends each container, and two must be able to run at once.
  return RE2::FullMatch(
      name,
      "--(ip6?|network-alias|name|restart|pull|platform|log-driver|log-opt|cidfile|label-file)");
}

void state_limits(const Fitting& fitting, const std::string& name, const std::string& value) {
  const std::map<std::string, Limit> limits = {{"--memory", Limit::memory_bytes},
                                               {"--pids-limit", Limit::processes},
                                               {"--cpus", Limit::cpu_millicores}};
  if (limits.contains(name)) {
    fitting.state_limit(limits.at(name), value);
  } else if (name == "--ulimit" && value.starts_with("nofile=")) {
    fitting.state_limit(Limit::descriptors, value.substr(value.find_last_of("=:") + 1));
  }
}

Words fitted_values(Fitting& fitting, Images& images, const std::string& name,
                    const std::string& value) {
  if (is_beyond_range(fitting, name, value)) {
    return {};
  }
  state_limits(fitting, name, value);
  if (name == "--volume") {
    return {fitted_volume(fitting, value, Whose::task)};
  }
  if (name == "--mount") {
    return {fitted_mount(fitting, value)};
  }
  if (name == "--publish") {
    return fitted_ports(value);
  }
  if (name == "--env-file") {
    return {fitted_env_file(fitting, value)};
  }
  if (name == "--security-opt") {
    const auto kept = fitted_security_option(fitting, value);
    return kept ? Words{*kept} : Words();
  }
  if (name == "--entrypoint") {
    return {images.entrypoint_for_task({value}, {}).empty() ? "" : value};
  }
  if (name == "--tmpfs") {
    fitting.fit({.target = value.substr(0, value.find(':'))}, Whose::task);
  }
  if (name == "--user") {
    images.add_user(value);
    return {with_usual_ids(value)};
  }
  return {name == "--cpus" ? processors_at_hand(value) : value};
}

}  // namespace

void note_privilege(const Fitting& fitting) {
  fitting.cannot_honour(Bearing::devices, "giving a privileged container all the host's devices");
}

std::string as_volume(const Bind& bind) {
  return concat(bind.source, ":", bind.target, bind.is_read_only ? ":ro" : "");
}

std::string fitted_volume(Fitting& fitting, const std::string& volume, Whose whose) {
  static const RE2 parts(R"(((?:\$\{[^}]*\}|[^:])+):((?:\$\{[^}]*\}|[^:])+)(:.*)?)");
  Bind bind;
  std::string flags;
  if (!RE2::FullMatch(volume, parts, &bind.source, &bind.target, &flags)) {
    fitting.fit({.target = volume}, whose);
    return volume;
  }
  bind.is_read_only = RE2::PartialMatch(flags, R"(\bro\b)");
  const std::string source = bind.source;
  const bool is_named = RE2::FullMatch(source, R"(\w([\w.-]|\$\{[^}]*\})*)");
  bind.source = is_named ? "" : source;
  bind = fitting.fit(bind, whose);
  return concat(is_named ? source : bind.source, ":", bind.target, flags);
}

std::string fitted_mount(Fitting& fitting, const std::string& mount) {
  Bind bind;
  Words others;
  std::string source;
  for (const std::string& field : common::split(mount, ',')) {
    if (!RE2::FullMatch(field, " *(?:source|src)=(.*)", &source) &&
        !RE2::FullMatch(field, " *(?:target|dst|destination)=(.*)", &bind.target)) {
      bind.is_read_only =
          bind.is_read_only || RE2::FullMatch(field, " *(ro|readonly)(=(1|true))? *");
      others.push_back(field);
    }
  }
  const bool is_bind = RE2::PartialMatch(mount, R"(\btype=bind\b)");
  bind.source = is_bind ? source : "";
  bind = fitting.fit(bind, Whose::task);
  if (!source.empty()) {
    others.push_back("source=" + (is_bind ? bind.source : source));
  }
  others.push_back("target=" + bind.target);
  return common::join(others, ",");
}

Words fitted_ports(const std::string& published) {
  std::string address;
  RE2::PartialMatch(published, R"(^((?:127\.[\d.]+|\[::1\]):))", &address);
  address = address.empty() ? "" : "127.0.0.1:";
  return {concat(address, mark("first_port"), ":", mark("first_port")),
          concat(address, mark("second_port"), ":", mark("second_port"))};
}

std::string fitted_env_file(Fitting& fitting, const std::string& file) {
  const std::string name = fs::path(file).filename();
  return fitting.decoy_file(RE2::FullMatch(name, R"(\.env[\w.-]*|[\w.-]*\.env)") ? name
                                                                                 : "variables.env");
}

std::optional<std::string> fitted_security_option(Fitting& fitting, const std::string& option) {
  std::string profile;
  if (RE2::FullMatch(option, "seccomp[=:](.*)", &profile) && profile != "unconfined" &&
      !profile.starts_with(mark("backend_dir"))) {
    RE2::Replace(&profile, "^" + mark("workspace"), fitting.project().native());
    if (std::error_code ignored; fs::is_regular_file(fitting.base / profile, ignored)) {
      return "seccomp=" +
             fitting.backend().expose.emplace_back(fs::canonical(fitting.base / profile)).native();
    }
    fitting.cannot_honour(Bearing::kernel,
                          concat("the profile ", profile, ", which is not at hand,"));
    return std::nullopt;
  }
  if (RE2::FullMatch(option, "apparmor[=:](unconfined|docker-default)|label[=:]disable")) {
    return std::nullopt;
  }
  if (RE2::PartialMatch(option, "^(apparmor|label)[=:]")) {
    fitting.cannot_honour(Bearing::kernel, "the security option " + option);
    return std::nullopt;
  }
  return option;
}

Words fitted_options(Fitting& fitting, Images& images, const Words& options) {
  Words fitted;
  for (auto word = options.begin(); word != options.end(); ++word) {
    if (RE2::FullMatch(*word, "-[itd]+|--(tty|detach|interactive|rm)(=true)?")) {
      continue;
    }
    if (RE2::FullMatch(*word, R"(\$\{*(\w+\[[@*]\]|@)\}*)")) {
      fitting.fail(concat(*word, " stands for options that are not known"),
                   "write them out, or remove it");
    }
    if (*word == "--privileged" || *word == "--privileged=true") {
      note_privilege(fitting);
    }
    const size_t length = word->starts_with("--") ? word->find('=') : 2;
    const std::string name = long_name_of(word->substr(0, length));
    const bool has_value = length < word->size();
    if (name.empty() || (!has_value && word + 1 == options.end())) {
      fitted.push_back(*word);
      continue;
    }
    const std::string value =
        has_value ? word->substr(length + ((*word)[length] == '=' ? 1 : 0)) : *++word;
    for (const std::string& each : fitted_values(fitting, images, name, value)) {
      const std::string option = concat(name, "=", each);
      if (name != "--publish" || std::ranges::count(fitted, option) == 0) {
        fitted.push_back(option);
      }
    }
  }
  return fitted;
}

void fit_docker(Fitting& fitting) {
  Backend& backend = fitting.backend();
  Words& command = backend.command;
  const auto run = std::ranges::find(command, "run");
  const auto image_word = std::ranges::find(command, kStandInImage);
  if (run >= image_word || image_word == command.end()) {
    fitting.fail("the backend's command is no `docker run`",
                 concat("write it with \"run\", its options and \"", kStandInImage, "\""));
  }
  // The backend's own options come first, up to this one.
  const auto last_own = std::find(run, image_word, "--name={task}");
  Words options;
  Words fitted(command.begin(), run + 1);
  for (auto word = run + 1; word != image_word; ++word) {
    if (*word == "{settings.options}") {
      std::ranges::transform(backend.settings.at("options").words, std::back_inserter(options),
                             marked);
    } else if (word == last_own || *word == "--rm" || *word == "--interactive") {
      fitted.push_back(*word);
    } else {
      options.push_back(marked(*word));
    }
  }
  Images images(fitting);
  const Image image = images.choose("", std::nullopt, Whose::task);
  options = fitted_options(fitting, images, options);
  fitted.push_back("--workdir=" + backend.workspace_inside);
  for (const std::string& option : options) {
    fitted.push_back(with_expansions_as_placeholders(unmarked(option)));
  }
  for (const auto& binds : {fitting.task_binds(), images.binds_of(image)}) {
    for (const Bind& bind : binds) {
      fitted.push_back(unmarked("--volume=" + as_volume(bind)));
    }
  }
  fitted.push_back(unmarked(image.name));
  fitted.insert(fitted.end(), image_word + 1, command.end());
  command = fitted;
}

}  // namespace sandproof::containers
