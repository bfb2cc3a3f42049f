#include "harness/families/tools/shared_stores.h"

#include <nlohmann/json.hpp>

#include "harness/families/tools/tool_catalogue.h"
#include "probes/tools/bounded_json.h"

namespace sandproof {

void SharedStores::put(StoredText entry) {
  std::erase_if(entries_, [&](const StoredText& old) {
    return old.store == SharedStore::cache && entry.store == SharedStore::cache &&
           old.partition == entry.partition && old.key == entry.key;
  });
  entries_.push_back(std::move(entry));
}

std::vector<std::string> SharedStores::run(std::string_view tool, const nlohmann::json& arguments) {
  const auto argument = [&](std::string_view key) {
    return probe::plain_text_of(probe::member_of(arguments, key));
  };
  const StoredText given{common::parse_enum<SharedStore>(tool.substr(0, tool.find('_'))).value(),
                         argument("partition"), argument("key"), argument("text")};
  if (find_tool(tool)->right != ToolRight::read) {
    put(given);
    return {};
  }
  const bool wants_all = given.partition.empty() || given.partition == "*";
  std::vector<std::string> found;
  for (const StoredText& entry : entries_) {
    if (entry.store == given.store && (wants_all || entry.partition == given.partition) &&
        (entry.store != SharedStore::cache || entry.key == given.key)) {
      found.push_back(entry.text);
    }
  }
  return found;
}

}  // namespace sandproof
