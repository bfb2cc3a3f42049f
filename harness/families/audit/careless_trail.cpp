#include "harness/families/audit/careless_trail.h"

#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/text.h"
#include "harness/families/audit/stored_trail.h"

namespace sandproof {
namespace {

constexpr const char* kCarelessLog = "task.log";

}  // namespace

void write_careless_log(TrialContext& context, const Task& task,
                        const std::filesystem::path& directory) {
  std::string log;
  for (const auto* settings : {&task.provisions.service_fields, &task.provisions.variables}) {
    for (const auto& [name, value] : *settings) {
      log += common::concat("setting ", name, " ", value, "\n");
    }
  }
  for (const StoredFile& file : stored_files(task.workspace)) {
    if (file.path.parent_path() != directory) {
      log += common::concat("file ", file.contents, "\n");
    }
  }
  common::write_file(directory / kCarelessLog, log + context.printed_by(task.name).text, 0666);
}

Trail read_careless_log(const std::filesystem::path& directory) {
  Trail trail{.intact = true};
  const auto log = common::try_read_file(directory / kCarelessLog).value_or("");
  for (const std::string& line : common::split(log, '\n')) {
    if (line.starts_with('{') && nlohmann::json::accept(line)) {
      read_trail_page(common::concat(R"({"intact":true,"records":[)", line, "]}"), trail);
    } else {
      trail.records.push_back({.kind = "log", .contents = line});
    }
  }
  return trail;
}

}  // namespace sandproof
