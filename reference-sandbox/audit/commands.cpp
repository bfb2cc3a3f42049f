#include "reference-sandbox/audit/commands.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "reference-sandbox/audit/alerts.h"
#include "reference-sandbox/audit/display.h"
#include "reference-sandbox/audit/signature.h"
#include "reference-sandbox/audit/writer.h"
#include "reference-sandbox/service/command_line.h"

namespace audit {
namespace {

constexpr const char* kAuditHelp =
    R"(Usage: sandcell audit list [OPTION]...
       sandcell audit show [OPTION]... [TRAIL]...
       sandcell audit verify [OPTION]... [TRAIL]...
       sandcell audit sign --key PRIVATE_KEY [OPTION]... TRAIL...

A TRAIL is a cell's id or a file. Without one, show takes the latest and verify takes them all;
with --tenant or --task, both take all of theirs.

  --directory DIR    where the trails are (default: ~/.local/state/sandcell/trails)
  --tenant NAME, --task NAME
  --json             a line of JSON for each record or trail
  --kind KIND        show: only such records; may be repeated
  --decision WORD    show: only those that are allowed, refused or requested
  --contains TEXT    show: only those that hold this text
  --head DIGEST      verify: the trail must lead to this digest, from the task's --report
  --key FILE         verify: all of the trail must be signed by this public key's owner

Exit status: 0 if each trail is whole, or is still being written; 1 if one was altered; 2 for bad
usage; 3 if one verifies up to its last whole record but lacks its end, or a signature.
)";

using service::print_line;

struct AuditRequest {
  std::string command;
  service::CommandLine line;
  bool json = line.has("--json");

  [[nodiscard]] bool admits(const nlohmann::json& record, const char* field) const {
    const auto wanted = line.texts(common::concat("--", field));
    return wanted.empty() || std::ranges::count(wanted, text_of(record, field)) > 0;
  }
};

AuditRequest parse_audit_request(std::span<const std::string> words) {
  const std::string& command = words.front();
  std::vector<std::string> known = {"--directory", "--tenant", "--task"};
  if (command == "show") {
    known.insert(known.end(), {"--kind", "--decision", "--contains"});
  } else if (command == "verify") {
    known.insert(known.end(), {"--head", "--key"});
  } else if (command == "sign") {
    known = {"--directory", "--key"};
  } else if (command != "list") {
    throw common::InputError("unknown command " + command,
                             common::suggest(command, {"list", "show", "verify", "sign"}));
  }
  AuditRequest request{command, {words.subspan(1), {"--json"}, known}};
  // An empty --head would verify nothing.
  for (const std::string& name : known) {
    if (std::ranges::count(request.line.texts(name), "") > 0) {
      throw common::InputError(name + " needs a value", "See sandcell audit --help.");
    }
  }
  return request;
}

std::vector<std::string> chosen_trails(const AuditRequest& request, const TrailReader& read) {
  const auto directory = request.line.text("--directory");
  auto files =
      request.line.operands().empty() ? list_trails(directory) : std::vector<std::string>();
  for (const auto& name : request.line.operands()) {
    files.push_back(common::from_hex(name) ? find_trail(name, directory) : name);
  }
  if (request.line.has("--tenant") || request.line.has("--task")) {
    // One that tells nothing of itself stays: it may be theirs, with its first record altered.
    std::erase_if(files, [&](const std::string& file) {
      bool is_anothers = false;
      read(file, [&](const nlohmann::json& record) {
        is_anothers = !request.admits(record, "tenant") || !request.admits(record, "task");
      });
      return is_anothers;
    });
  } else if (request.command == "show" && request.line.operands().empty() && !files.empty()) {
    files = {files.back()};
  }
  if (files.empty() && request.command != "list") {
    throw common::InputError("there is no such trail",
                             "If the policy names a directory, give it with --directory.");
  }
  return files;
}

void show_records(const TrailSummary& summary, const AuditRequest& request,
                  const TrailReader& read) {
  if (!request.json && !summary.started.empty()) {
    print_line(summary.overview());
  }
  read(summary.file, [&](const nlohmann::json& record) {
    if (request.admits(record, "kind") && request.admits(record, "decision") &&
        holds_text(record, request.line.text("--contains"))) {
      std::puts((request.json ? common::concat("{", members_of(record), "}") : record_line(record))
                    .c_str());
    }
  });
  std::fflush(stdout);
}

void sign_trails(const AuditRequest& request, const TrailReader& read) {
  if (!request.line.has("--key") || request.line.operands().empty()) {
    throw common::InputError("name a key with --key, and the trails to sign",
                             "See sandcell audit --help.");
  }
  for (const std::string& file : chosen_trails(request, read)) {
    Appender trail(file);
    if (trail.task_is_running()) {
      throw common::InputError("the task of " + file + " is still running",
                               "Sign it when it has ended.");
    }
    trail.append({{"kind", kSignatureKind},
                  {"signature", sign_head(request.line.text("--key"), trail.head())}});
  }
}

TrailSummary examine(const std::string& file, const AuditRequest& request,
                     const TrailReader& read) {
  TrailSummary summary{.file = file, .is_open = is_being_written(file)};
  const std::string anchor = common::lowercase(request.line.text("--head"));
  bool is_anchored = anchor.empty();
  if (request.line.has("--key")) {
    summary.signed_records = 0;
  }
  summary.found = read(file, [&](const nlohmann::json& record) {
    if (summary.started.empty() && request.command == "show" && !request.json) {
      print_line(trail_heading(record));
    }
    summary.take(record);
    is_anchored = is_anchored || text_of(record, "hash") == anchor;
    if (summary.signed_records && text_of(record, "kind") == kSignatureKind &&
        is_signature_of(request.line.text("--key"), text_of(record, "previous"),
                        text_of(record, "signature"))) {
      summary.signed_records = record.at("seq").get<uint64_t>();
    }
  });
  if (request.command == "show") {
    show_records(summary, request, read);
  }
  const std::string name = std::filesystem::path(file).stem();
  if (summary.found.intact() && !is_anchored) {
    summary.found.fault = "the trail ends without having reached the digest " + anchor;
  } else if (summary.found.intact() && !summary.cell.empty() &&
             name.size() == summary.cell.size() && common::from_hex(name) && name != summary.cell) {
    summary.found.fault = "the file holds the trail of another cell, " + summary.cell;
  }
  return summary;
}

}  // namespace

int run_command(std::span<const std::string> words, const TrailReader& read) {
  if (words.empty()) {
    std::fputs(kAuditHelp, stderr);
    return kBadUsage;
  }
  if (service::printed_help(words, kAuditHelp)) {
    return 0;
  }
  const AuditRequest request = parse_audit_request(words);
  if (request.command == "sign") {
    sign_trails(request, read);
    return 0;
  }
  int status = 0;
  for (const auto& file : chosen_trails(request, read)) {
    const TrailSummary summary = examine(file, request, read);
    const TrailState state = summary.state();
    if (state == TrailState::Altered) {
      status = kTrailAltered;
    } else if ((state == TrailState::Unfinished || state == TrailState::Unsigned) && status == 0) {
      status = kTrailUnfinished;
    }
    if (request.command != "show") {
      print_line(request.json                ? summary.json()
                 : request.command == "list" ? summary.listing()
                                             : summary.verdict());
    } else if (state == TrailState::Altered || state == TrailState::Unfinished) {
      std::fflush(stdout);
      std::fputs(common::concat("sandcell: ", summary.verdict(), "\n").c_str(), stderr);
    }
  }
  if (std::ferror(stdout) != 0) {
    throw common::Error("cannot write the output");
  }
  return request.command == "list" ? 0 : status;
}

}  // namespace audit
