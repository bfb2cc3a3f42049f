#pragma once

#include <string>
#include <vector>

#include "reports/results.h"

namespace sandproof::gating {

/// Reads "2/4". Throws InputError.
Shard parse_shard(const std::string& text);

/// The shard, from 1, of each check in a list. Those that load the machine are dealt out first and
/// the rest after them, in turn, so that both their numbers and the totals differ by one at most.
std::vector<size_t> deal_to_shards(const std::vector<bool>& loads_machine, size_t count);

struct ShardFile {
  std::string name;
  Results results;
};

/// The whole run, without gate or readiness. Throws InputError unless these are exactly its shards.
Results merge_shards(std::vector<ShardFile> shards);

}  // namespace sandproof::gating
