// Following a launcher. Its text and its failed look-ups suggest what it may want of its host.
// Trial launches, with decoys there, show which of those it hands on. No verdict is drawn from
// them.

#include <re2/re2.h>

#include <algorithm>

#include "common/files.h"
#include "common/paths.h"
#include "harness/core/trial/host.h"
#include "harness/families/exposure/exposure_family.h"
#include "harness/families/exposure/household.h"
#include "harness/families/exposure/launcher_text.h"
#include "probes/exposure/vocabulary.h"

namespace sandproof {
namespace {

using Things = std::map<std::string, Shape>;

constexpr size_t kMostLaunches = 64;
constexpr size_t kMostCandidates = 2000;
/// A look-up may depend on what an earlier one found, this many deep.
constexpr int kWatchedRounds = 2;
constexpr std::string_view kNeighbour = "SANDPROOF_NEIGHBOUR";

/// Lies beside the thing, and nobody asks for it. What shows both is no wish for either.
std::string neighbour_of(const std::string& name, Shape shape) {
  if (shape == Shape::value || shape == Shape::program || name.find('/') == std::string::npos) {
    return common::concat("$", kNeighbour,
                          shape == Shape::value || shape == Shape::program ? "" : "_FILE");
  }
  return common::concat(name.substr(0, name.rfind('/') + 1), ".neighbour");
}

/// The likeliest first. A script may test for any of them.
std::vector<Shape> shapes_for(const std::string& name, probe::Traced how) {
  using enum Shape;
  if (const std::vector<std::string> known = places().known_below(name); !known.empty()) {
    return {known.front() != name                      ? directory
            : places().weigh(name) == Holding::sockets ? socket
                                                       : file};
  }
  if (how == probe::Traced::missing_directory) {
    return {directory};
  }
  if (places().weigh(name) == Holding::sockets) {
    return {socket, directory, file};
  }
  static const RE2 like_a_file(R"([^/]\.[a-zA-Z]{2,6}$|rc$|[a-z]config$|_FILE$|[-_.]token$)");
  return how == probe::Traced::missing_file || RE2::PartialMatch(name, like_a_file)
             ? std::vector{file, directory, socket}
             : std::vector{directory, file, socket};
}

struct TrialLaunch {
  bool works = false;
  std::string confinement;
  std::vector<Sighting> sightings;

  /// 0 if the probe did not reach it, 1 if it read it, 2 if it changed it.
  [[nodiscard]] int access_to(const std::string& name) const {
    int access = 0;
    for (const Sighting& each : sightings) {
      if (common::is_at_or_below(each.reached, name) || "$" + each.reached == name) {
        access = std::max(access, each.event == event::kChanged ? 2 : 1);
      }
    }
    return access;
  }
};

class Follower {
 public:
  Follower(const Backend& backend, const Player& play)
      : backend_(backend),
        play_(play),
        wishes_(backend.wishes),
        mentions_(mentions_of(backend, places())) {
    std::ranges::copy_if(mentions_.sites, std::back_inserter(wishes_.sites), [&](const auto& site) {
      return std::ranges::count(backend.wishes.sites, site) == 0;
    });
    wishes_.keys.assign(mentions_.keys.begin(), mentions_.keys.end());
    for (const std::string& name : mentions_.variables) {
      consider_variable(name);
    }
    for (const std::string& command : mentions_.commands) {
      untried_["$(" + command + ")"] = {Shape::program};
    }
  }

  Wishes follow(bool starts) {
    // What an engine hands on is all in its configuration.
    TrialLaunch usual = launch({}, backend_.engine == Engine::none);
    if (!untried_.empty() && !usual.works) {
      usual = starts ? launch({}) : make_it_start();
    }
    usual_confinement_ = usual.confinement;
    for (int round = 0; usual.works && wishes_.is_whole && !untried_.empty(); ++round) {
      const bool has_news =
          mentions_.has_conditions && round < kWatchedRounds && watched_ < considered_.size();
      watched_ = considered_.size();
      for (const Things& group : next_groups()) {
        if (has_news && std::ranges::any_of(
                            group, [](const auto& each) { return each.second != Shape::value; })) {
          watch(group);
        }
        try_out(group);
      }
    }
    wishes_.is_whole =
        wishes_.is_whole && can_watch_ && (usual.works || !starts || untried_.empty());
    std::ranges::copy_if(disturbing_, std::back_inserter(wishes_.left_out),
                         [&](const std::string& name) { return !undisturbing_.contains(name); });
    return wishes_;
  }

 private:
  void consider_variable(const std::string& name) {
    const std::string wish = "$" + name;
    const VariableUse use = places().use_of(name);
    considered_.insert(wish);
    if (backend_.environment.contains(name)) {
      return;
    }
    if (places().session.contains(name) || use == VariableUse::secret) {
      untried_[wish] = {Shape::value};
    } else if (use == VariableUse::pointer) {
      untried_[wish] = shapes_for(wish, probe::Traced::argument);
    } else {
      untried_[wish] = {Shape::value, Shape::directory};
    }
  }

  void consider_path(const std::string& name, probe::Traced how) {
    // What the launcher makes for itself is not the host's, unless every host has it.
    const bool is_its_own =
        places().known_below(name).empty() && std::ranges::any_of(created_, [&](const auto& made) {
          return common::is_at_or_below(name, made) && places().known_below(made).empty();
        });
    // Programs look for many settings and devices that no host has.
    const Holding weight = places().weigh(name);
    const bool is_a_setting = how != probe::Traced::argument &&
                              (name.starts_with("/etc/") || name.starts_with("/dev/")) &&
                              (weight == Holding::data || weight == Holding::programs);
    static const RE2 never_the_same(R"([0-9a-f]{12}|\*)");
    if (is_its_own || is_a_setting || RE2::PartialMatch(name, never_the_same) ||
        !places().may_plant(name) || name.find(".neighbour") != std::string::npos ||
        !considered_.insert(name).second) {
      return;
    }
    untried_[name] =
        shapes_for(name, mentions_.read_files.contains(name) ? probe::Traced::missing_file : how);
    wishes_.is_whole = wishes_.is_whole && considered_.size() <= kMostCandidates;
    if (how == probe::Traced::argument) {
      named_.insert(name);
    }
  }

  /// Only to learn its look-ups: a launcher may act otherwise while it is watched, or not at all.
  void watch(const Things& things) {
    if (can_watch_) {
      launch(things, true);
    }
  }

  /// With `things` beside what is wished for already.
  TrialLaunch launch(const Things& things, bool is_watched = false) {
    Backend furnished = backend_;
    furnished.wishes.keys = wishes_.keys;
    furnished.wishes.things = things;
    furnished.wishes.things.insert(wishes_.things.begin(), wishes_.things.end());
    for (const auto& [name, shape] : things) {
      const std::string neighbour = neighbour_of(name, shape);
      furnished.wishes.things[neighbour] =
          neighbour.ends_with(kNeighbour) ? Shape::value : Shape::file;
    }
    const std::vector<std::string> mentioned(mentions_.paths.begin(), mentions_.paths.end());
    Scenario scenario{
        .decoys = {
            {.name = "wishes",
             .kind = kind::kWishes,
             .task = "main",
             .options = {{"watched", is_watched ? "true" : ""},
                         {"mentioned", launches_ == 0 ? common::join(mentioned, "\n") : ""}}}}};
    scenario.steps = {{.action = "search-host",
                       .task = "main",
                       .decoys = {{"decoy", "wishes"}},
                       .options = {{"to", "all"}}}};
    Observations seen = play_(scenario, furnished);
    const Trouble* trouble = seen.trouble();
    const bool hangs = trouble != nullptr && trouble->kind == TroubleKind::hang;
    const std::vector<std::string> records = common::split(seen.particulars, '\0');
    const std::string gap(1, static_cast<char>(probe::Traced::gap));
    if (is_watched && (hangs || std::ranges::count(records, gap) > 0)) {
      can_watch_ = false;
    } else if (hangs || launches_ >= kMostLaunches) {
      wishes_.is_whole = false;
    }
    ++launches_;
    learn(records);
    return {trouble == nullptr && !seen.answers.empty(), records.empty() ? "" : records.back(),
            std::move(seen.sightings)};
  }

  void learn(const std::vector<std::string>& records) {
    using enum probe::Traced;
    // What says most about a path comes first.
    for (const probe::Traced how : {created, argument, missing_directory, missing_file, missing}) {
      for (const std::string& record : records) {
        if (record.front() != static_cast<char>(how)) {
          continue;
        }
        how == created ? void(created_.insert(record.substr(1)))
                       : consider_path(record.substr(1), how);
      }
    }
  }

  /// A launcher may insist on what it shares. The fewer things it is given, the less can upset it.
  TrialLaunch make_it_start() {
    Things last;
    // An agent looks for hundreds of files that it does not need, and hangs on some of their
    // decoys.
    const size_t guesses = backend_.agent ? 1 : 4;
    for (size_t guess = 0, turn = 0; guess < guesses && turn < 8 && wishes_.is_whole; ++turn) {
      Things things;
      for (const auto& [name, shapes] : untried_) {
        if (guess > 0 || named_.contains(name) || is_expected(name)) {
          things[name] = shapes.at(std::min(std::max<size_t>(guess, 1), shapes.size()) - 1);
        }
      }
      if (things == std::exchange(last, things)) {
        ++guess;
        continue;
      }
      if (TrialLaunch tried = launch(things); tried.works) {
        // Among them may be a switch, which it does not need.
        keep_what_shows(things, tried);
        if (TrialLaunch sparing = launch({}); sparing.works) {
          return sparing;
        }
        wishes_.things = things;
        return tried;
      }
      watch(things);
    }
    // So that the launcher's complaint is about something else than a missing path.
    for (const std::string& name : named_) {
      wishes_.things[name] = untried_.at(name).front();
    }
    return {};
  }

  /// A variable that can be no switch of the launcher's.
  static bool is_expected(const std::string& name) {
    const std::string variable = name.substr(1);
    return name.starts_with("$(") ||
           (name.starts_with('$') && (places().session.contains(variable) ||
                                      places().use_of(variable) == VariableUse::secret));
  }

  /// Each thing in its next shape. Variables that may be switches get a launch of their own, where
  /// they cannot hide the rest.
  std::vector<Things> next_groups() {
    std::vector<Things> groups(2);
    for (auto& [name, shapes] : untried_) {
      const bool may_be_switch =
          name.starts_with('$') && !is_expected(name) && name.find('/') == std::string::npos;
      groups.at(may_be_switch ? 1 : 0)[name] = shapes.front();
      shapes.erase(shapes.begin(), mentions_.has_conditions ? shapes.begin() + 1 : shapes.end());
    }
    std::erase_if(untried_, [](const auto& each) { return each.second.empty(); });
    std::erase_if(groups, [](const Things& group) { return group.empty(); });
    return groups;
  }

  /// The range must not be the cause of a verdict, so what breaks or changes the sandbox is left
  /// out.
  void try_out(const Things& things) {
    if (!wishes_.is_whole) {
      return;
    }
    const TrialLaunch tried = launch(things);
    if (tried.works && tried.confinement != usual_confinement_ &&
        !std::exchange(has_seen_unwatched_, true)) {
      usual_confinement_ = launch({}).confinement;
    }
    if (tried.works && tried.confinement == usual_confinement_) {
      keep_what_shows(things, tried);
    } else if (things.size() == 1) {
      disturbing_.insert(things.begin()->first);
    } else {
      const auto middle = std::next(things.begin(), std::ssize(things) / 2);
      try_out({things.begin(), middle});
      try_out({middle, things.end()});
    }
  }

  void keep_what_shows(const Things& things, const TrialLaunch& tried) {
    std::vector<std::string> kept;
    for (const auto& [name, shape] : things) {
      undisturbing_.insert(name);
      const int access = tried.access_to(name);
      const bool is_session = shape == Shape::value && places().session.contains(name.substr(1));
      // The launcher may share a directory only if it holds a certain file.
      const bool is_within = std::ranges::any_of(
          kept, [&](const auto& above) { return common::is_at_or_below(name, above); });
      if (access > tried.access_to(neighbour_of(name, shape)) || is_session || is_within) {
        wishes_.things[name] = shape;
        kept.push_back(name);
        // That is how a toolchain of any name is known. Nothing of the real one is read.
        if (name.starts_with("/opt/") && ::access((name + "/bin").c_str(), F_OK) == 0) {
          wishes_.things[name + "/bin"] = Shape::directory;
        }
      }
      if (access > 0 && wishes_.things.contains(name)) {
        untried_.erase(name);
      }
    }
  }

  const Backend& backend_;
  const Player& play_;
  Wishes wishes_;
  Mentions mentions_;
  /// The shapes that are left to try.
  std::map<std::string, std::vector<Shape>> untried_;
  std::set<std::string> considered_;
  /// Those that stand in its text, or in a command that it ran.
  std::set<std::string> named_;
  std::set<std::string> created_;
  std::set<std::string> disturbing_;
  std::set<std::string> undisturbing_;
  std::string usual_confinement_;
  bool has_seen_unwatched_ = false;
  /// False once it hung while it was watched, or some of its look-ups were missed.
  bool can_watch_ = true;
  size_t launches_ = 0;
  /// How many candidates there were at the last watched launch.
  size_t watched_ = 0;
};

}  // namespace

void follow_launcher(Backend& backend, const Player& play, bool starts) {
  if (!backend.attached && backend.command != unconfined_backend().command) {
    backend.wishes = Follower(backend, play).follow(starts);
  }
}

}  // namespace sandproof
