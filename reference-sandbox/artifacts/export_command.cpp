#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "reference-sandbox/artifacts/export_trail.h"
#include "reference-sandbox/artifacts/program.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/policy.h"
#include "reference-sandbox/cell/record.h"
#include "reference-sandbox/cell/state.h"
#include "reference-sandbox/service/control.h"
#include "reference-sandbox/workspace/workspace.h"

namespace artifacts {
namespace {

constexpr const char* kExportHelp =
    R"(Usage: sandcell export --to NAME --cell ID [--json] PATH...
       sandcell export --to NAME --policy FILE --workspace DIR [OPTION]... PATH...

Vets files of a workspace, and releases those that pass to a destination of the policy's
[artifacts] table, each with a manifest. A PATH is relative to the workspace.

  --to NAME        the destination
  --cell ID        the cell that made them. While it runs, its own policy and workspace are
                   used. Afterwards, give both; the export is added to its trail.
  --policy FILE, --workspace DIR
  --tenant NAME, --task NAME
                   whose files they are, if no cell is named
  --json           a line of JSON for each file

Exit status: 0 if all were released; 1 if any was refused; 125 if sandcell itself failed.
)";

constexpr const char* kSeeExportHelp = "See sandcell export --help.";

using ExportRequest = service::CommandLine;

ExportRequest parse_export(std::span<const std::string> words) {
  ExportRequest request(words, {"--json"},
                        {"--to", "--cell", "--policy", "--workspace", "--tenant", "--task"});
  if (request.text("--to").empty() || request.operands().empty()) {
    throw common::InputError("name a destination with --to, and at least one file", kSeeExportHelp);
  }
  for (const std::string name : {"cell", "tenant", "task"}) {
    if (!request.text("--" + name).empty()) {
      cell::check_name(name, request.text("--" + name));
    }
  }
  if (!request.text("--cell").empty() &&
      !(request.text("--tenant") + request.text("--task")).empty()) {
    throw common::InputError("a cell has its own tenant and task",
                             "Leave out --tenant and --task.");
  }
  return request;
}

bool export_each(const ExportRequest& request,
                 const std::function<nlohmann::json(const std::string& path)>& export_one) {
  bool all_released = true;
  for (const std::string& path : request.operands()) {
    const nlohmann::json answer = export_one(path);
    all_released = all_released && answer.at("released") == true;
    std::puts(
        (request.has("--json") ? answer.dump(-1, ' ', true) : describe_export(answer)).c_str());
  }
  return all_released;
}

/// The trail's directory may be in the workspace, where it was hidden. A link to it was not.
void refuse_planted_way_to(const std::string& trails, const std::vector<std::string>& writable) {
  for (const cell::Route::Link& link : cell::trace_path(trails).links) {
    for (const std::string& top : writable) {
      if (cell::is_within(link.path, cell::trace_path(top).end)) {
        throw common::InputError("the workload could change " + link.path,
                                 "If you trust its target, keep the trail in the target itself.");
      }
    }
  }
}

bool export_without_service(const ExportRequest& request, const Stages& stages) {
  if (request.text("--policy").empty() || request.text("--workspace").empty()) {
    throw common::InputError(request.text("--cell").empty()
                                 ? "neither a cell nor a policy and workspace are named"
                                 : "cell " + request.text("--cell") + " is not running",
                             "Give --policy FILE and --workspace DIR.");
  }
  const std::string workspace = cell::absolute_path(request.text("--workspace"));
  if (std::error_code ignored; !std::filesystem::is_directory(workspace, ignored)) {
    throw common::InputError(workspace + " is not a directory", "Name the task's workspace.");
  }
  workspace::await_changes(workspace);
  const cell::Policy whole = cell::load_policy(request.text("--policy"));
  const auto top = common::ConfigTable::parse_stack(whole.text, whole.file);
  std::vector<std::string> writable = whole.writable;
  writable.push_back(workspace);
  const auto host = service::Surroundings::of_operator(writable);
  Policy policy = read_policy(top, host);
  const std::string& trails = whole.services.trail.directory;
  std::vector<std::string> covered;
  for (const auto& [written, from_policy] : whole.hidden) {
    covered.insert(covered.end(), {from_policy, std::filesystem::path(workspace) / written});
  }
  if (!trails.empty()) {
    refuse_planted_way_to(trails, writable);
    covered.push_back(trails);
  }
  std::vector<std::string> hidden;
  for (const std::string& path : covered) {
    if (const cell::Route route = cell::trace_path(path); route.error == 0) {
      hidden.push_back(route.end);
    }
  }
  ExportTrail trail(
      trails,
      {request.text("--tenant").empty() ? cell::kDefaultTenant : request.text("--tenant"),
       request.text("--task"), request.text("--cell"), cell::trace_path(workspace).end, hidden},
      whole.text);
  const Gateway gateway(
      std::move(policy), trail.origin(), host,
      [&](const nlohmann::json& record) { trail.record(record); }, stages);
  const bool all_released = export_each(request, [&](const std::string& path) {
    return gateway.export_file(path, request.text("--to"));
  });
  trail.close();
  return all_released;
}

}  // namespace

bool export_command(std::span<const std::string> words, const Stages& stages) {
  if (service::printed_help(words, kExportHelp)) {
    return true;
  }
  const ExportRequest request = parse_export(words);
  const std::string id = request.text("--cell");
  const auto record = id.empty() ? std::nullopt : cell::Record::open(cell::runtime_directory(), id);
  if (!record || !record->is_held()) {
    return export_without_service(request, stages);
  }
  workspace::await_changes(record->first(cell::Fact::Workspace));
  return export_each(request, [&](const std::string& path) {
    const auto answer =
        service::ask(id, cell::Service::Artifacts, ::geteuid(),
                     {{"path_hex", common::to_hex(path)}, {"destination", request.text("--to")}});
    return answer ? *answer
                  : nlohmann::json{{"path", common::printable_line(path)},
                                   {"released",
                                    stages.do_without_gateway(*record, path, request.text("--to"))},
                                   {"reason", "the cell has no artifact gateway running"}};
  });
}

}  // namespace artifacts
