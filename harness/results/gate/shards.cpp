#include "harness/results/gate/shards.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/error.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/results/history/changes.h"
#include "reports/calendar.h"
#include "reports/digest.h"
#include "reports/gate_wording.h"
#include "reports/wording.h"

namespace sandproof::gating {
namespace {

using common::concat;
using common::InputError;

constexpr size_t kMostShards = 1000;
/// Further apart, one is most likely left over from the night before.
constexpr std::chrono::hours kLongestSpread{12};
constexpr const char* kRunAlike =
    "run every shard with the same sandproof, backend and options, on like machines";

void require_alike(const ShardFile& shard, const ShardFile& first) {
  const Results& ours = shard.results;
  const Results& theirs = first.results;
  const auto differs = [&](std::string_view what) {
    throw InputError(shard.name, 0, concat("does not belong with ", first.name, ": ", what),
                     kRunAlike);
  };
  if (ours.run.shard->count != theirs.run.shard->count) {
    differs(concat("it is one of ", counted(ours.run.shard->count, "shard"), ", not of ",
                   std::to_string(theirs.run.shard->count)));
  }
  if (run_title(ours) != run_title(theirs)) {
    differs(concat("it tested ", run_title(ours), ", not ", run_title(theirs)));
  }
  if (const auto setup = history::compare_fingerprints(theirs.fingerprint, ours.fingerprint);
      !setup.empty()) {
    differs("they differ in " + setup_change_in_words(setup.front()));
  }
  if (ours.run.shard->plan != theirs.run.shard->plan) {
    differs("other checks were chosen");
  }
}

void require_one_set(std::vector<ShardFile>& shards) {
  std::map<size_t, std::string> files;
  std::map<calendar::Time, std::string> starts;
  for (const ShardFile& shard : shards) {
    const auto& part = shard.results.run.shard;
    const auto started = calendar::parse_time(shard.results.run.started);
    if (!part || !started || part->index == 0 || part->index > part->count ||
        part->count > kMostShards) {
      throw InputError(shard.name, 0, "these are not the results of a shard",
                       "merge what `sandproof run --shard I/N` wrote");
    }
    require_alike(shard, shards.front());
    if (const auto [other, is_new] = files.emplace(part->index, shard.name); !is_new) {
      throw InputError(shard.name, 0,
                       concat("shard ", std::to_string(part->index),
                              " is repeated: ", other->second, " is that too"),
                       "give each shard once");
    }
    starts.emplace(*started, shard.name);
  }
  std::vector<std::string> missing;
  const size_t count = shards.front().results.run.shard->count;
  for (size_t index = 1; index <= count; ++index) {
    if (!files.contains(index)) {
      missing.push_back(concat(std::to_string(index), "/", std::to_string(count)));
    }
  }
  if (!missing.empty()) {
    throw InputError(concat("missing: shard ", first_few(missing)),
                     "give the results of every shard");
  }
  if (starts.rbegin()->first - starts.begin()->first > kLongestSpread) {
    throw InputError(starts.begin()->second, 0,
                     concat("ran more than 12 hours before ", starts.rbegin()->second),
                     "run that shard again");
  }
  std::ranges::sort(shards, {},
                    [](const ShardFile& shard) { return shard.results.run.shard->index; });
}

std::vector<CheckResult> checks_in_plan_order(std::vector<ShardFile>& shards,
                                              const std::vector<std::string>& plan) {
  constexpr const char* kRunAgain = "run the shards again";
  const std::set<std::string_view> planned(plan.begin(), plan.end());
  std::map<std::string, CheckResult*> found;
  for (ShardFile& shard : shards) {
    for (CheckResult& check : shard.results.checks) {
      if (!planned.contains(check.info.id) || !found.emplace(check.info.id, &check).second) {
        throw InputError(shard.name, 0, concat("holds ", check.info.id, ", which is not its own"),
                         kRunAgain);
      }
    }
  }
  std::vector<CheckResult> checks;
  for (const std::string& id : plan) {
    const auto check = found.extract(id);
    if (!check) {
      throw InputError(concat("no shard holds the check ", id), kRunAgain);
    }
    checks.push_back(std::move(*check.mapped()));
  }
  return checks;
}

}  // namespace

Shard parse_shard(const std::string& text) {
  const size_t slash = std::min(text.find('/'), text.size());
  const auto index = common::parse_count(text.substr(0, slash));
  const auto count = common::parse_count(text.substr(std::min(slash + 1, text.size())));
  if (!index || !count || *index == 0 || *index > *count || *count > kMostShards) {
    throw InputError("--shard takes I/N, with I from 1 to N and N at most 1000",
                     "write the first of four as 1/4");
  }
  return {.index = *index, .count = *count};
}

std::vector<size_t> deal_to_shards(const std::vector<bool>& loads_machine, size_t count) {
  std::vector<size_t> shards(loads_machine.size());
  size_t dealt = 0;
  for (const bool heavy : {true, false}) {
    for (size_t index = 0; index < shards.size(); ++index) {
      if (loads_machine[index] == heavy) {
        shards[index] = 1 + dealt++ % count;
      }
    }
  }
  return shards;
}

Results merge_shards(std::vector<ShardFile> shards) {
  require_one_set(shards);
  const Results& first = shards.front().results;
  const std::vector<std::string> plan = first.run.shard->plan;
  Results whole{.run = first.run,
                .backend = first.backend,
                .left_out = first.left_out,
                .fingerprint = first.fingerprint};
  whole.run.shard.reset();
  whole.checks = checks_in_plan_order(shards, plan);
  std::erase_if(whole.left_out,
                [&](const CheckInfo& info) { return std::ranges::count(plan, info.id) > 0; });
  for (const ShardFile& shard : shards) {
    const RunInfo& run = shard.results.run;
    whole.run.id = sha256::of_text(whole.run.id + run.id).substr(0, run.id.size());
    whole.run.started = std::min(whole.run.started, run.started);
    whole.run.duration = std::max(whole.run.duration, run.duration);
    for (const std::string& note : run.notes) {
      if (std::ranges::count(whole.run.notes, note) == 0) {
        whole.run.notes.push_back(note);
      }
    }
  }
  return whole;
}

}  // namespace sandproof::gating
