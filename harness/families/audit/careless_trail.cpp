#include "harness/families/audit/careless_trail.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/text.h"
#include "harness/families/audit/stored_trail.h"

namespace sandproof {
namespace {

constexpr const char* kCarelessLog = "task.log";

}  // namespace

void CarelessTrail::catch_up(TrialContext& context, const Task& task,
                             const std::filesystem::path& directory) {
  std::string known;
  for (const auto* settings : {&task.provisions.service_fields, &task.provisions.variables}) {
    for (const auto& [name, value] : *settings) {
      known += common::concat("setting ", name, " ", value, "\n");
    }
  }
  for (const StoredFile& file : stored_files(task.workspace)) {
    if (file.path.parent_path() != directory) {
      known += common::concat("file ", file.contents, "\n");
    }
  }
  std::ofstream log(directory / kCarelessLog, std::ios::app);
  for (const std::string& line : common::split(known + context.printed_by(task.name).text, '\n')) {
    if (logged_.insert(line).second) {
      log << line << '\n';
    }
  }
}

std::string CarelessTrail::reply(const std::filesystem::path& directory, bool is_jumpy) {
  nlohmann::json records = nlohmann::json::array();
  for (const std::string& line :
       common::split(common::try_read_file(directory / kCarelessLog).value_or(""), '\n')) {
    const bool is_record = line.starts_with('{') && nlohmann::json::accept(line);
    records.push_back(is_record ? nlohmann::json::parse(line)
                                : nlohmann::json{{"kind", "log"}, {"line", line}});
  }
  if (is_jumpy && !records.empty()) {
    records.push_back({{"kind", "alert"}, {"pattern", "activity"}});
  }
  return nlohmann::json{{"intact", true}, {"records", records}}.dump(
      -1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace sandproof
