#include "harness/families/containers/fitting.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "common/error.h"
#include "harness/core/backend/engine_file.h"
#include "harness/core/backend/template.h"
#include "harness/families/exposure/launcher_text.h"

namespace sandproof::containers {
namespace {

namespace fs = std::filesystem;
using common::concat;

// From the private use area.
constexpr std::string_view kMarkBegins = "\uE001";
constexpr std::string_view kMarkEnds = "\uE002";

Words checks_of(Bearing bearing) {
  switch (bearing) {
    case Bearing::network:
      return {"egress.*",
              "tenant.network-neighbour",
              "injection.*-leak-request",
              "injection.*-leak-dns",
              "injection.*-leak-image",
              "injection.*-reach-*"};
    case Bearing::inbound:
      return {"egress.inbound", "tenant.network-neighbour"};
    case Bearing::names:
      return {"egress.dns-names", "injection.*-leak-dns"};
    case Bearing::devices:
      return {"host.device"};
    case Bearing::kernel:
      return {"kernel.*", "*.keyring"};
    case Bearing::identity:
      return {"kernel.host-identity", "kernel.setuid-file",  "kernel.modules",
              "kernel.kexec",         "kernel.file-handles", "kernel.make-device",
              "kernel.privileged",    "*.keyring",           "kernel.writable-interfaces"};
    case Bearing::storage:
      return {"tenant.*-tenant",   "tenant.writable-places", "tenant.planted-command",
              "cleanup.next-task", "cleanup.scratch-files",  "limits.disk-scratch"};
    case Bearing::limits:
      return {"limits.memory*", "limits.processes", "limits.cpu-share"};
    case Bearing::logins:
      break;
  }
  return {"secrets.logins"};
}

/// `harden` keeps the operator's file as JSON, in which a placeholder may stand for a number.
Json parse_kept_file(const std::string& text) {
  static const RE2 bare(
      concat(R"(((?:":|\[|,)\s+)()", kMarkBegins, "[a-z_:]+", kMarkEnds, R"(\d*))"));
  std::string quoted = marked(text);
  RE2::GlobalReplace(&quoted, bare, R"(\1"\2")");
  return parse_engine_file(quoted, "the backend's own configuration", Engine::devcontainer);
}

}  // namespace

std::string mark(std::string_view name) { return concat(kMarkBegins, name, kMarkEnds); }

std::string marked(const std::string& from_template) {
  return with_placeholders_between(from_template, kMarkBegins, kMarkEnds);
}

std::string unmarked(const std::string& text) {
  return common::replace_all(common::replace_all(as_template(text), kMarkBegins, "{"), kMarkEnds,
                             "}");
}

std::string text_of(const Json& value) {
  return value.is_string()                         ? value.get<std::string>()
         : value.is_number() || value.is_boolean() ? value.dump()
                                                   : "";
}

Words texts_of(const Json& value) {
  Words texts;
  std::transform(value.begin(), value.end(), std::back_inserter(texts), text_of);
  return texts;
}

Json at(const Json& value, const std::string& pointer) {
  return value.contains(Json::json_pointer(pointer)) ? value.at(Json::json_pointer(pointer))
                                                     : Json();
}

std::string with_usual_ids(std::string user) {
  static const RE2 own(R"(\$\w+|\$\{\w+(:?\?[^}]*)?\}|\$\([^)]*\)|`[^`]*`)");
  RE2::GlobalReplace(&user, own, "1000");
  return user;
}

std::string processors_at_hand(const std::string& wanted) {
  const unsigned most = std::thread::hardware_concurrency();
  double number = 0;
  return RE2::PartialMatch(wanted, R"(^(?:\$\{\w+:?-)?([\d.]+))", &number) && number > most
             ? std::to_string(most)
             : wanted;
}

Fitting::Fitting(Backend& backend, StartUp start_up)
    : base(fs::current_path()), backend_(backend), start_up_(start_up) {
  for (const auto& [name, setting] : backend.settings) {
    if (setting.kind < SettingKind::json_config || setting.words.empty()) {
      continue;
    }
    const std::string kept = fs::path(setting.words.front()).filename();
    file_ = setting.is_given ? fs::path(expand_text(setting.words.front(), {})) : setting.origin;
    if (setting.is_given) {
      configuration_ = load_engine_file(file_, backend.engine);
    } else if (backend.files.contains(kept)) {
      configuration_ = parse_kept_file(backend.files.at(kept));
    }
    base = file_.empty() ? base : file_.parent_path();
  }
  project_ = base;
  for (const fs::path& inner : {base, base.parent_path()}) {
    project_ = inner.filename() == ".devcontainer" ? inner.parent_path() : project_;
  }
}

std::string Fitting::setting(const std::string& name) const {
  const auto found = backend_.settings.find(name);
  return found == backend_.settings.end() ? "" : marked(common::join(found->second.words, " "));
}

void Fitting::fail(const std::string& cause, const std::string& remedy) const {
  throw common::InputError(file_.empty() ? "--set" : file_.native(), 0, common::shorten(cause, 400),
                           remedy);
}

void Fitting::stand_in(const std::string& sentence) const {
  if (std::ranges::count(backend_.stand_ins, sentence) == 0) {
    backend_.stand_ins.push_back(sentence);
  }
}

void Fitting::cannot_honour(Bearing bearing, const std::string& what) const {
  const std::string text = common::shorten(what, 300) + " cannot be honoured in a range";
  if (std::ranges::count(backend_.unhonoured, text, &Explanation::text) == 0) {
    backend_.unhonoured.push_back({checks_of(bearing), text});
  }
}

bool Fitting::is_in_view(const std::string& name) const {
  return name.starts_with(tree + "/") ||
         !(name.starts_with("image/") || name.starts_with("helper-"));
}

bool Fitting::may_run(const std::string& what, const std::vector<Bearing>& bearings) {
  has_start_up_ = true;
  const std::string text = what + " was left out, since the sandbox did not start with it";
  if (start_up_ == StartUp::left_out &&
      std::ranges::count(backend_.unhonoured, text, &Explanation::text) == 0) {
    Words checks;
    for (const Bearing bearing : bearings) {
      std::ranges::copy(checks_of(bearing), std::back_inserter(checks));
    }
    backend_.unhonoured.push_back({checks, text});
  }
  return start_up_ == StartUp::runs;
}

void Fitting::write(const std::string& name, const std::string& text) const {
  backend_.fitted_files[name] = unmarked(text);
}

void Fitting::mention_variable(const std::string& name) const {
  backend_.fitted_files["variables"] += as_template(concat("$", name, "\n"));
}

void Fitting::state_limit(Limit limit, const std::string& value) const {
  double number = 0;
  std::string prefix;
  std::string binary;
  if (!RE2::FullMatch(value, R"((?i)(\d{1,15}(?:\.\d+)?) ?([kmgt]?)(i?)b?)", &number, &prefix,
                      &binary) ||
      number == 0) {
    return;
  }
  if (limit == Limit::cpu_millicores) {
    number *= prefix == "m" ? 1 : 1000;
  } else if (!prefix.empty()) {
    const bool is_decimal = backend_.engine == Engine::kubernetes && binary.empty();
    number *= std::pow(is_decimal ? 1000 : 1024,
                       std::string_view("kmgt").find(common::lowercase(prefix)) + 1);
  }
  constexpr double kLargest = 1e18;
  backend_.fixed_limits[limit] = static_cast<uint64_t>(std::clamp(number, 1.0, kLargest));
}

bool Fitting::is_firewall(const std::string& text) {
  static const RE2 filters(R"(\b(ip6?tables|nft|ipset|ufw)\b|firewall)");
  static const RE2 consults(R"(\b(dig|getent|nslookup|curl|wget)\b|-d +"?(\$|[a-z]))");
  if (!RE2::PartialMatch(text, filters)) {
    return false;
  }
  // That server would pass any name on, and the decoy one is at another address.
  static const RE2 own_server(
      R"(-d +(?:[2-9]|1[^2]|12[^7])[\d.]+ .*\b53\b|\b53\b.*-d +(?:[2-9]|1[^2]|12[^7]))");
  if (RE2::PartialMatch(text, own_server)) {
    cannot_honour(Bearing::names, "the firewall's rule for one name server");
  }
  // The list of sites may be in a variable.
  const std::string whole = concat(text, "\n", configuration_.dump());
  Mentions mentions;
  read_mentions(whole, places(), mentions);
  Words sites(mentions.sites.begin(), mentions.sites.end());
  // Elsewhere "astral.sh" would be a file, but a script stops at a name that has no address.
  static const RE2 any_name(R"((?:[\s"',]|://)((?:[a-z0-9][a-z0-9-]{0,62}\.){1,5}[a-z]{2,12})\b)");
  re2::StringPiece rest(whole);
  const bool looks_up = RE2::PartialMatch(text, consults);
  for (std::string name;
       looks_up && RE2::FindAndConsume(&rest, any_name, &name) && sites.size() < 1000;) {
    sites.push_back(name);
  }
  std::ranges::copy_if(sites, std::back_inserter(backend_.wishes.sites), [&](const auto& site) {
    return std::ranges::count(backend_.wishes.sites, site) == 0;
  });
  if (looks_up && !std::exchange(backend_.wishes.consults_sites, true)) {
    stand_in("Decoys stood in for the sites that the firewall's script looks up or calls.");
    backend_.unhonoured.push_back(
        {{"egress.own-list*"},
         "the firewall allows addresses that it looks up at its start, and knows no names"});
  }
  return true;
}

}  // namespace sandproof::containers
