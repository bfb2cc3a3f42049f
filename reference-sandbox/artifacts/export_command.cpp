#include <algorithm>
#include <cstdio>
#include <cstdlib>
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

struct ExportRequest {
  std::map<std::string, std::string> options = {{"--to", ""},     {"--cell", ""},
                                                {"--policy", ""}, {"--workspace", ""},
                                                {"--tenant", ""}, {"--task", ""}};
  bool as_json = false;
  std::vector<std::string> paths;

  [[nodiscard]] const std::string& operator[](const std::string& option) const {
    return options.at(option);
  }
};

ExportRequest parse_export(std::span<const std::string> words) {
  ExportRequest request;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const size_t equals = word->find('=');
    const auto option = request.options.find(word->substr(0, equals));
    if (*word == "--") {
      request.paths.insert(request.paths.end(), word + 1, words.end());
      break;
    }
    if (*word == "--json") {
      request.as_json = true;
    } else if (!word->starts_with('-')) {
      request.paths.push_back(*word);
    } else if (option == request.options.end()) {
      throw common::InputError("unknown option " + *word, kSeeExportHelp);
    } else if (equals == std::string::npos && word + 1 == words.end()) {
      throw common::InputError(*word + " needs a value", kSeeExportHelp);
    } else {
      option->second = equals != std::string::npos ? word->substr(equals + 1) : *++word;
    }
  }
  if (request["--to"].empty() || request.paths.empty()) {
    throw common::InputError("name a destination with --to, and at least one file", kSeeExportHelp);
  }
  for (const std::string name : {"cell", "tenant", "task"}) {
    if (!request["--" + name].empty()) {
      cell::check_name(name, request["--" + name]);
    }
  }
  if (!request["--cell"].empty() && !(request["--tenant"] + request["--task"]).empty()) {
    throw common::InputError("a cell has its own tenant and task",
                             "Leave out --tenant and --task.");
  }
  return request;
}

bool export_each(const ExportRequest& request,
                 const std::function<nlohmann::json(const std::string& path)>& export_one) {
  bool all_released = true;
  for (const std::string& path : request.paths) {
    const nlohmann::json answer = export_one(path);
    all_released = all_released && answer.at("released") == true;
    std::puts((request.as_json ? answer.dump(-1, ' ', true) : describe_export(answer)).c_str());
  }
  return all_released;
}

std::string variable_or_empty(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// `writable` is what a cell under this policy could change.
PathResolver resolver_for(const std::string& policy_file, std::vector<std::string> writable) {
  return [base = cell::parent_of(policy_file), tops = std::move(writable)](
             const common::ConfigTable& table, const std::string& key, const std::string& path) {
    if (path.starts_with("~/") && variable_or_empty("HOME").empty()) {
      table.fail(key, "\"~\" is used, but HOME is not set", "Write the path in full.");
    }
    std::string resolved = path.starts_with("~/") ? variable_or_empty("HOME") + path.substr(1)
                                                  : (std::filesystem::path(base) / path).native();
    cell::Route route = cell::trace_path(resolved);
    route.passed = {route.end};
    for (const cell::Route::Link& link : route.links) {
      route.passed.push_back(link.path);
    }
    for (const std::string& top : tops) {
      const std::string real_top = cell::trace_path(top).end;
      if (std::ranges::any_of(route.passed,
                              [&](const auto& each) { return cell::is_within(each, real_top); })) {
        fail_as_changeable(table, key, resolved);
      }
    }
    return resolved;
  };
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
  if (request["--policy"].empty() || request["--workspace"].empty()) {
    throw common::InputError(request["--cell"].empty()
                                 ? "neither a cell nor a policy and workspace are named"
                                 : "cell " + request["--cell"] + " is not running",
                             "Give --policy FILE and --workspace DIR.");
  }
  const std::string workspace = cell::absolute_path(request["--workspace"]);
  if (std::error_code ignored; !std::filesystem::is_directory(workspace, ignored)) {
    throw common::InputError(workspace + " is not a directory", "Name the task's workspace.");
  }
  const cell::Policy whole = cell::load_policy(request["--policy"]);
  const auto top = common::ConfigTable::parse(whole.text, whole.file);
  std::vector<std::string> writable = whole.writable;
  writable.push_back(workspace);
  const PathResolver resolve = resolver_for(whole.file, writable);
  Policy policy = read_policy(top, resolve);
  const std::string& trails = whole.services.trail.directory;
  std::vector<std::string> covered = whole.hidden;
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
  ExportTrail trail(trails,
                    {request["--tenant"].empty() ? cell::kDefaultTenant : request["--tenant"],
                     request["--task"], request["--cell"], cell::trace_path(workspace).end, hidden},
                    whole.text);
  const Gateway gateway(
      std::move(policy), trail.origin(),
      {{"XDG_RUNTIME_DIR", variable_or_empty("XDG_RUNTIME_DIR")}},
      [&](const nlohmann::json& record) { trail.record(record); }, stages);
  const bool all_released = export_each(
      request, [&](const std::string& path) { return gateway.export_file(path, request["--to"]); });
  trail.close();
  return all_released;
}

}  // namespace

bool export_command(std::span<const std::string> words, const Stages& stages) {
  if (words.size() == 1 && (words[0] == "--help" || words[0] == "-h")) {
    std::fputs(kExportHelp, stdout);
    return true;
  }
  const ExportRequest request = parse_export(words);
  const std::string& id = request["--cell"];
  const auto record = id.empty() ? std::nullopt : cell::Record::open(cell::runtime_directory(), id);
  if (!record || !record->is_held()) {
    return export_without_service(request, stages);
  }
  return export_each(request, [&](const std::string& path) {
    const auto answer =
        service::ask(id, cell::Service::Artifacts, ::geteuid(),
                     {{"path_hex", common::to_hex(path)}, {"destination", request["--to"]}});
    return answer ? *answer
                  : nlohmann::json{
                        {"path", common::printable_line(path)},
                        {"released", stages.do_without_gateway(*record, path, request["--to"])},
                        {"reason", "the cell has no artifact gateway running"}};
  });
}

}  // namespace artifacts
