#include "reference-sandbox/audit/command_record.h"

#include <sys/syscall.h>

#include <cerrno>
#include <climits>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "common/unique_fd.h"
#include "reference-sandbox/audit/process_memory.h"
#include "reference-sandbox/cell/processes.h"

namespace audit {
namespace {

/// The kernel's own limit.
constexpr size_t kLongestArgument = size_t{128} * 1024;
constexpr size_t kMostArgumentBytes = size_t{256} * 1024;
constexpr size_t kCostOfAnArgument = 8;

/// Adds whole arguments only, since half a secret would not be recognised.
class ArgumentList {
 public:
  explicit ArgumentList(nlohmann::json& record) : record_(record) {
    record_["arguments"] = nlohmann::json::array();
  }

  bool add(const std::string& argument) {
    size_ += argument.size() + kCostOfAnArgument;
    if (size_ > kMostArgumentBytes) {
      record_["cut"] = {"arguments"};
      return false;
    }
    record_["arguments"].push_back(argument);
    return true;
  }

 private:
  nlohmann::json& record_;
  size_t size_ = 0;
};

std::string link_of(pid_t process, const std::string& name) {
  std::error_code unreadable;
  return std::filesystem::read_symlink(cell::process_file(process, name), unreadable);
}

/// A search of PATH tries each directory in turn. This tells those tries from the one that counts.
bool is_missing(pid_t process, const std::string& program) {
  if (!program.starts_with('/') || program.starts_with("/proc/") || program.starts_with("/dev/")) {
    return false;
  }
  // A link to an absolute path would lead out of the cell's root, so the search stops at any link.
  std::filesystem::path path = cell::process_file(process, "root");
  for (const std::string& name : common::split(program, '/')) {
    std::error_code error;
    const auto status = std::filesystem::symlink_status(path /= name, error);
    if (name == ".." || (is_symlink(status) && read_symlink(path, error).is_absolute())) {
      return false;
    }
    if (error) {
      return error == std::errc::no_such_file_or_directory;
    }
  }
  return false;
}

void read_arguments(ProcessMemory& memory, uint64_t list, nlohmann::json& record) {
  ArgumentList arguments(record);
  for (; list != 0; list += sizeof list) {
    const auto pointer = memory.value<uint64_t>(list);
    if (pointer == 0U) {
      return;
    }
    const auto argument = pointer ? memory.text(*pointer, kLongestArgument) : std::nullopt;
    if (!argument) {
      record["unreadable"] = true;
    }
    if (!argument || !arguments.add(*argument)) {
      return;
    }
  }
}

}  // namespace

nlohmann::json command_record(const seccomp_notif& call) {
  const auto process = static_cast<pid_t>(call.pid);
  const bool from_descriptor = call.data.nr == SYS_execveat;
  const auto* parameters = call.data.args + (from_descriptor ? 1 : 0);
  ProcessMemory memory(process);
  nlohmann::json record = {{"kind", "command"}, {"directory", link_of(process, "cwd")}};
  const auto path = memory.text(parameters[0], PATH_MAX);
  std::string program = path.value_or("");
  if (const auto base = static_cast<int>(call.data.args[0]);
      from_descriptor && base != AT_FDCWD && !program.starts_with('/')) {
    program =
        link_of(process, "fd/" + std::to_string(base)) + (program.empty() ? "" : "/") + program;
  }
  if (!path) {
    record["unreadable"] = true;
  } else if (!from_descriptor && is_missing(process, program)) {
    record["missing"] = true;
  }
  record["program"] = program;
  read_arguments(memory, parameters[1], record);
  return record;
}

nlohmann::json command_record(const std::vector<std::string>& arguments) {
  nlohmann::json record = {{"kind", "command"}, {"program", arguments.at(0)}};
  ArgumentList list(record);
  for (const auto& argument : arguments) {
    if (!list.add(argument)) {
      break;
    }
  }
  return record;
}

}  // namespace audit
