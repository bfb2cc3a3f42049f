#include "reference-sandbox/tools/trails.h"

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "common/line_reader.h"
#include "common/unique_fd.h"
#include "reference-sandbox/audit/reader.h"

namespace gateway {

Trail read_tool_records(const std::string& file) {
  Trail trail{file, std::filesystem::path(file).stem()};
  const audit::Verification found = audit::read_trail(file, [&](const Json& record) {
    if (policy::text_member(record, "kind").starts_with("tool-")) {
      trail.records.push_back(policy::share(record));
    } else if (policy::text_member(record, "kind") == audit::kOpeningKind &&
               policy::member(record, "writable").is_array() &&
               audit::is_verbatim(record, "writable")) {
      trail.writable = record.at("writable").get<std::vector<std::string>>();
    }
  });
  if (!found.intact()) {
    throw common::Error(file + " does not verify, so what its task did cannot be told",
                        "See: sandcell audit verify " + common::shell_quote(file));
  }
  return trail;
}

std::vector<Trail> trails_of_task(const std::string& directory, const std::string& tenant,
                                  const std::string& task) {
  std::multimap<Json, std::string> by_start;
  for (const std::string& file : audit::list_trails(directory)) {
    const common::UniqueFd opened(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
    const auto line = common::LineReader(opened.get(), audit::kLongestRecord).next();
    const Json first = Json::parse(line.value_or(""), nullptr, false);
    if (policy::member(first, "tenant") == tenant && policy::member(first, "task") == task) {
      by_start.emplace(policy::member(first, "time"), file);
    }
  }
  std::vector<Trail> trails;
  trails.reserve(by_start.size());
  for (const auto& entry : by_start) {
    trails.push_back(read_tool_records(entry.second));
  }
  return trails;
}

}  // namespace gateway
