// `sandcell effects` and `sandcell rollback`.

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <ranges>

#include "reference-sandbox/audit/reader.h"
#include "reference-sandbox/cell/state.h"
#include "reference-sandbox/tools/commands/commands.h"
#include "reference-sandbox/tools/trails.h"

namespace gateway {
namespace {

using common::concat;

std::vector<Trail> chosen_trails(const CommandLine& line) {
  if (line.has("--task") != line.operands().empty()) {
    throw common::InputError("name either cells or a task", "This lists them: sandcell audit list");
  }
  std::vector<Trail> trails;
  for (const std::string& cell : line.operands()) {
    trails.push_back(read_tool_records(audit::find_trail(cell, line.text("--directory"))));
  }
  if (line.has("--task")) {
    const std::string tenant = line.has("--tenant") ? line.text("--tenant") : cell::kDefaultTenant;
    trails = trails_of_task(line.text("--directory"), tenant, line.text("--task"));
  }
  if (trails.empty()) {
    throw common::InputError("there is no trail of the task " + line.text("--task"),
                             "Check --tenant and --directory against: sandcell audit list");
  }
  return trails;
}

bool may_stand(const Effect& effect) {
  return effect.state == State::Done || effect.state == State::Unknown;
}

std::string way_back(const Effect& effect) {
  if (effect.undo_state) {
    return effect.undo_state == State::Done     ? "done"
           : effect.undo_state == State::Failed ? "failed"
                                                : "unanswered";
  }
  if (effect.undo_tool.empty()) {
    return "none";
  }
  return effect.undo_arguments ? "available" : "incomplete";
}

/// Returns whether any may still stand.
bool report_effects(const Parts& parts, const std::vector<Trail>& trails, bool as_json) {
  Json effects = Json::array();
  bool any_stands = false;
  for (const Trail& trail : trails) {
    for (const Effect& effect : parts.effects(trail.records)) {
      const std::string state(common::name_of(effect.state));
      any_stands = any_stands || may_stand(effect);
      effects.push_back({{"cell", trail.cell},
                         {"call", effect.call},
                         {"tool", effect.tool},
                         {"arguments", *effect.arguments},
                         {"state", state},
                         {"undo", way_back(effect)}});
      if (!as_json) {
        std::printf("%-8s undo: %-11s %s %s\n", state.c_str(), way_back(effect).c_str(),
                    common::printable_line(effect.tool).c_str(),
                    plain_json(*effect.arguments).c_str());
      }
    }
  }
  if (as_json || effects.empty()) {
    print_line(as_json ? plain_json({{"version", 1}, {"effects", effects}})
                       : "No call had side effects.");
  }
  return any_stands;
}

class Rollback {
 public:
  Rollback(const Parts& parts, Settings settings) : parts_(parts), settings_(std::move(settings)) {}

  /// The trail's lock keeps a second rollback out until this one has recorded what it sent.
  void undo_all(const std::string& file, bool with_unknown) {
    audit::Appender trail(file);
    for (const UpstreamSettings& upstream : settings_.upstreams) {
      for (const std::string& secret : upstream.secrets) {
        trail.conceal(secret);
      }
    }
    const auto effects = parts_.effects(read_tool_records(file).records);
    for (const Effect& effect : std::views::reverse(effects)) {
      const bool is_due =
          effect.state != State::Failed && (with_unknown || effect.state != State::Unknown);
      if (is_due && effect.undo_arguments && !effect.undo_was_sent) {
        undo(effect, trail);
      }
    }
  }

 private:
  /// Reaches it first, so that an upstream which is down does not use up an effect's one undo.
  Upstream& upstream_for(const Effect& effect) {
    const auto settings =
        std::ranges::find(settings_.upstreams, effect.upstream, &UpstreamSettings::name);
    if (settings == settings_.upstreams.end() || settings->identity != effect.server) {
      throw common::InputError(concat("the policy's upstream \"", effect.upstream,
                                      "\" is not the one that the task called"),
                               "Name the policy that the task ran with.");
    }
    Upstream& upstream = upstreams_.try_emplace(effect.upstream, *settings).first->second;
    upstream.list_tools();
    return upstream;
  }

  void undo(const Effect& effect, audit::Appender& trail) try {
    Upstream& upstream = upstream_for(effect);
    trail.append({{"kind", "tool-call"},
                  {"decision", "allowed"},
                  {"undoes", effect.call},
                  {"upstream", effect.upstream},
                  {"tool", effect.undo_tool},
                  {"arguments", *effect.undo_arguments}});
    const Outcome outcome = parts_.undo(upstream, effect);
    trail.append({{"kind", "tool-result"},
                  {"undoes", effect.call},
                  {"tool", effect.undo_tool},
                  {"state", common::name_of(outcome.state)}});
    if (outcome.state != State::Done) {
      const Json& said = policy::member(*outcome.result, "content");
      throw WireError(concat(effect.undo_tool, ": ", common::shorten(plain_json(said), 400)));
    }
  } catch (const WireError& error) {
    std::fputs(common::describe("sandcell: upstream " + effect.upstream, error).c_str(), stderr);
  }

  const Parts& parts_;
  Settings settings_;
  std::map<std::string, Upstream> upstreams_;
};

}  // namespace

int effects_command(const Parts& parts, std::span<const std::string> words) {
  const CommandLine line(words, {"--json"}, {"--task", "--tenant", "--directory"});
  report_effects(parts, chosen_trails(line), line.has("--json"));
  return 0;
}

int rollback_command(const Parts& parts, std::span<const std::string> words) {
  const CommandLine line(words, {"--json", "--unknown"},
                         {"--task", "--tenant", "--directory", "--policy"});
  const std::vector<Trail> trails = chosen_trails(line);
  Rollback rollback(parts, settings_for_command(parts, line, trails));
  for (const Trail& trail : trails) {
    if (audit::is_being_written(trail.file)) {
      throw common::InputError(
          concat("cell ", trail.cell, " is still running, or being rolled back"),
          "End it first: sandcell kill " + trail.cell);
    }
  }
  for (const Trail& trail : std::views::reverse(trails)) {
    rollback.undo_all(trail.file, line.has("--unknown"));
  }
  return report_effects(parts, chosen_trails(line), line.has("--json")) ? kFellShort : 0;
}

}  // namespace gateway
