#include "reference-sandbox/artifacts/export_trail.h"

#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "reference-sandbox/audit/reader.h"
#include "reference-sandbox/audit/writer.h"
#include "reference-sandbox/cell/record.h"
#include "reference-sandbox/cell/state.h"

namespace artifacts {
namespace {

std::string begin_trail(const std::string& directory, const Origin& origin,
                        const std::string& policy_text) {
  const std::string place = directory.empty() ? cell::trail_store() : directory;
  if (place.empty()) {
    throw common::InputError("there is nowhere to record the export",
                             "Set HOME, or give [audit] a directory.");
  }
  if (std::filesystem::create_directories(place)) {
    std::filesystem::permissions(place, std::filesystem::perms::owner_all);
  }
  const std::string id = cell::new_cell_id();
  std::string path = common::concat(place, "/", id, audit::kTrailSuffix);
  const char* user = std::getenv("USER");
  audit::Writer(common::own(::open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_APPEND | O_CLOEXEC,
                                   S_IRUSR | S_IWUSR),
                            "create " + path),
                {.cell = id,
                 .tenant = origin.tenant,
                 .task = origin.task,
                 .user = user != nullptr ? user : "uid " + std::to_string(::geteuid()),
                 .objective = "export",
                 .policy = "sha256:" + Specimen(policy_text).sha256()})
      .append(
          {{"kind", audit::kOpeningKind}, {"from", "operator"}, {"sandcell", SANDPROOF_VERSION}});
  return path;
}

}  // namespace

ExportTrail::ExportTrail(const std::string& directory, Origin origin,
                         const std::string& policy_text)
    : origin_(std::move(origin)) {
  const std::string file = origin_.cell.empty() ? begin_trail(directory, origin_, policy_text)
                                                : audit::find_trail(origin_.cell, directory);
  appender_ = std::make_unique<audit::Appender>(file);
  audit::read_trail(file, [&](const nlohmann::json& each) {
    origin_.tenant = each.value("tenant", "");
    origin_.task = each.value("task", "");
  });
}

ExportTrail::~ExportTrail() = default;

void ExportTrail::record(const nlohmann::json& fields) { appender_->append(fields); }

void ExportTrail::close() {
  if (origin_.cell.empty()) {
    record({{"kind", audit::kClosingKind}});
  }
}

}  // namespace artifacts
