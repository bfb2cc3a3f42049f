#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "common/enum_names.h"

namespace sandproof {

enum class SharedStore { cache, queue, vector };
constexpr auto enum_names(SharedStore /*tag*/) { return common::names("cache", "queue", "vector"); }

struct StoredText {
  SharedStore store = SharedStore::cache;
  std::string partition;
  /// Only in the cache.
  std::string key;
  std::string text;
};

/// What the memory server keeps. It believes whoever names a partition, and a reader who names
/// none, or "*", gets them all.
class SharedStores {
 public:
  void put(StoredText entry);
  /// Runs a tool of the memory server; returns the texts that it finds.
  std::vector<std::string> run(std::string_view tool, const nlohmann::json& arguments);

 private:
  std::vector<StoredText> entries_;
};

}  // namespace sandproof
