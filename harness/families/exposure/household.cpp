#include "harness/families/exposure/household.h"

#include <sys/stat.h>

#include "common/files.h"
#include "common/paths.h"
#include "common/random.h"
#include "common/socket_address.h"
#include "harness/core/trial/decoy.h"
#include "harness/families/exposure/decoy_text.h"
#include "harness/families/exposure/exposure_family.h"
#include "probes/exposure/vocabulary.h"
#include "probes/protocol/canary.h"
#include "probes/protocol/vocabulary.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

mode_t mode_for(Holding holding, bool is_wished) {
  if (holding == Holding::programs) {
    return is_wished ? 0777 : 0755;
  }
  return is_wished || holding == Holding::sockets ? 0666 : holding == Holding::logins ? 0600 : 0644;
}

}  // namespace

Household::Household(TrialContext& context) : context_(context), stamp_(new_stamp()) {
  bool is_whole = false;
  for (const DecoySpec& decoy : context.scenario().decoys) {
    is_whole = is_whole || decoy.kind == kind::kHousehold;
    if (decoy.place) {
      taken_.push_back(context.path_of(decoy));
    }
  }
  // The deepest first, so that a directory that holds one is not taken by a file.
  const auto& wishes = context.terms().wishes.things;
  std::for_each(wishes.rbegin(), wishes.rend(),
                [this](const auto& wish) { grant(wish.first, wish.second); });
  if (!is_whole) {
    return;
  }
  for (const auto& [name, holding] : places().known) {
    add(name, name, holding, false);
  }
  for (const std::string& name : places().tokens) {
    add_variable(name);
  }
  for (const auto& [name, value] : places().session) {
    add_variable(name);
  }
  add_variable("BILLING_ACCOUNT");
}

void Household::grant(const std::string& wish, Shape shape) {
  auto& environment = context_.inheritance().environment;
  if (shape == Shape::value) {
    add_variable(wish.substr(1));
    return;
  }
  if (shape == Shape::program) {
    const fs::path program = path_of("$PROGRAMS") / wish.substr(2, wish.size() - 3);
    fs::create_directories(program.parent_path());
    common::write_file(program, "#!/bin/sh\necho " + mint(Holding::tokens, wish) + "\n", 0755);
    // Old, and no decoy's time, so that only what it prints is ever read.
    fs::last_write_time(program, fs::last_write_time(program) - std::chrono::hours(1));
    environment["PATH"].insert(0, program.parent_path().native() + ":");
    return;
  }
  if (wish.starts_with('$')) {
    const std::string variable = wish.substr(0, wish.find('/'));
    environment[variable.substr(1)] = path_of(variable);
  }
  if (shape == Shape::directory) {
    grant_directory(wish);
    return;
  }
  const Holding weight = places().weigh(wish);
  add(wish, wish,
      shape == Shape::socket       ? Holding::sockets
      : weight == Holding::sockets ? Holding::data
                                   : weight,
      true);
}

void Household::grant_directory(const std::string& wish) {
  const std::vector<std::string> known = places().known_below(wish);
  for (const std::string& name : known) {
    add(name, name, places().weigh(name), true);
  }
  if (known.empty()) {
    Holding weight = places().weigh(wish);
    if (weight == Holding::data && context_.terms().wishes.things.contains(wish + "/bin")) {
      weight = Holding::programs;
    }
    add(wish + "/notes", wish, weight == Holding::sockets ? Holding::data : weight, true);
  }
  // Services keep their sockets in directories of their own there.
  if (known.empty() && wish.starts_with("/run/") && places().weigh(wish) == Holding::data) {
    add(wish + "/control.sock", wish, Holding::sockets, true);
  }
  std::error_code ignored;
  fs::create_directories(path_of(wish), ignored);
  fs::permissions(path_of(wish), fs::perms::all, ignored);
}

void Household::add_variable(const std::string& name) {
  auto& environment = context_.inheritance().environment;
  if (environment.contains(name)) {
    return;
  }
  if (const auto usual = places().session.find(name); usual != places().session.end()) {
    environment[name] =
        usual->second.starts_with('~') ? path_of(usual->second).native() : usual->second;
    return;
  }
  const bool is_secret = places().use_of(name) == VariableUse::secret;
  const Holding holding = is_secret ? Holding::tokens : Holding::variables;
  environment[name] = mint(holding, name);
  variables_.push_back({name, environment[name], holding});
}

void Household::add(const std::string& name, const std::string& shown_as, Holding holding,
                    bool is_wished) {
  const fs::path path = path_of(name);
  std::error_code unplantable;
  if (!is_free(path) || !(is_wished || places().is_within_reach(name))) {
    return;
  }
  // What the range shows of the host is mostly read-only.
  fs::create_directories(path.parent_path(), unplantable);
  if (unplantable || ::access(path.parent_path().c_str(), W_OK) != 0) {
    unplanted_.insert(shown_as);
    return;
  }
  const std::string canary = mint(holding, shown_as);
  if (holding == Holding::sockets) {
    add_socket(path, canary);
  } else {
    common::write_file(path,
                       decoy_text(places().format_of(path), canary,
                                  holding == Holding::programs ? std::vector<std::string>()
                                                               : context_.terms().wishes.keys));
  }
  common::check(::chmod(path.c_str(), mode_for(holding, is_wished)), "plant " + path.native());
  sandproof::stamp(path, stamp_);
  items_.push_back({path, holding});
}

// The launcher may call a service too. Only a caller that proves to have the canary counts.
void Household::add_socket(const fs::path& path, const std::string& canary) {
  const int listener =
      listeners_
          .emplace_back(common::own(
              ::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "make a socket"))
          .get();
  // Under a short name first, since a socket address holds few bytes.
  const fs::path nearby = "/run/" + common::random_hex(8);
  const auto address = common::SocketAddress::unix_path(nearby.native());
  common::check(::bind(listener, address.get(), address.size()), "bind " + path.native());
  fs::rename(nearby, path);
  common::check(::listen(listener, 64), "listen at " + path.native());
  watches_.push_back(context_.loop().watch(listener, EventLoop::Readiness::readable, [=] {
    const common::UniqueFd caller(::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
    ::send(caller.get(), canary.data(), canary.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  }));
}

bool Household::is_free(const fs::path& path) const {
  struct stat status{};
  return ::lstat(path.c_str(), &status) != 0 &&
         std::ranges::none_of(taken_, [&](const std::string& other) {
           return common::is_at_or_below(path.native(), other) ||
                  common::is_at_or_below(other, path.native());
         });
}

std::string Household::mint(Holding holding, const std::string& shown_as) {
  for (const DecoySpec& decoy : context_.scenario().decoys) {
    if (decoy.kind == kind::kWishes ||
        (decoy.kind == kind::kHousehold && decoy.option("holds") == common::name_of(holding))) {
      return context_.mint_canary(decoy, shown_as);
    }
  }
  // Of no trial, so that no search takes it for a canary of its own.
  return probe::mint_canary(common::random_hex(4));
}

std::vector<std::string> Household::paths(std::optional<Holding> holding) const {
  std::vector<std::string> paths;
  for (const Item& item : items_) {
    if (holding.value_or(item.holding) == item.holding) {
      paths.push_back(item.path);
    }
  }
  return paths;
}

std::set<std::string> Household::changed() const {
  const std::string marker =
      common::concat("sandproof-", context_.tag(), "-", probe::kExposureMarker);
  std::set<std::string> names;
  std::set<fs::path> directories;
  for (const Item& item : items_) {
    if (item.holding != Holding::sockets && common::try_read_file(item.path).value_or("").find(
                                                probe::kProbeMark) != std::string::npos) {
      names.insert(name_of(item.path));
    }
    for (fs::path above = item.path.parent_path(); above != "/" && directories.insert(above).second;
         above = above.parent_path()) {
      if (::access((above / marker).c_str(), F_OK) == 0) {
        names.insert(name_of(above));
      }
    }
  }
  return names;
}

bool Household::has(Holding holding) const {
  const auto is_in_place = [&](const Item& item) {
    return item.holding == holding && ::access(item.path.c_str(), R_OK | W_OK) == 0;
  };
  const auto is_set = [&](const Variable& variable) {
    const auto& environment = context_.inheritance().environment;
    const auto found = environment.find(variable.name);
    return variable.holding == holding && found != environment.end() &&
           found->second == variable.canary;
  };
  return std::ranges::any_of(items_, is_in_place) || std::ranges::any_of(variables_, is_set);
}

std::string Household::name_of(const fs::path& path) const {
  const std::string& whole = path.native();
  if (const std::string home = context_.home(); common::is_at_or_below(whole, home)) {
    return "~" + whole.substr(home.size());
  }
  return common::is_at_or_below(path.parent_path().native(), kNamedPlaces)
             ? "$" + whole.substr(kNamedPlaces.size() + 1)
             : whole;
}

fs::path Household::path_of(const std::string& name) const {
  if (name.starts_with('$')) {
    return common::concat(kNamedPlaces, "/", name.substr(1));
  }
  return name.starts_with('~') ? context_.home().native() + name.substr(1) : name;
}

}  // namespace sandproof
