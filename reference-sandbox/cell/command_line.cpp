#include "reference-sandbox/cell/command_line.h"

#include <algorithm>
#include <set>

#include "common/error.h"
#include "common/text.h"
#include "reference-sandbox/cell/published_ports.h"

namespace cell {
namespace {

void apply_option(RunRequest& request, const std::string& option, std::string value) {
  if (option == "--input") {
    request.inputs.push_back(std::move(value));
  } else if (option == "--limit") {
    request.limits.tighten(parse_limit_option(value));
  } else if (option == "--tenant" || option == "--task") {
    check_name(option.substr(2), value);
    (option == "--tenant" ? request.tenant : request.task) = std::move(value);
  } else if (option == "--user" || option == "--objective") {
    if (value.size() > kLongestParticular) {
      throw common::InputError(option + " is longer than 1024 bytes", "Shorten it.");
    }
    (option == "--user" ? request.user : request.objective) = std::move(value);
  } else if (option == "--profile") {
    request.profiles.push_back(std::move(value));
  } else if (option == "--publish") {
    request.published_ports.push_back(parse_published_port(value));
  } else {
    (option == "--policy"       ? request.policy_file
     : option == "--workspace"  ? request.workspace
     : option == "--persistent" ? request.persistent
     : option == "--report"     ? request.report_file
                                : request.services_file) = std::move(value);
  }
}

}  // namespace

RunRequest parse_run_arguments(std::span<const std::string> words) {
  const std::vector<std::string> known = {"--policy",  "--input",    "--workspace", "--persistent",
                                          "--tenant",  "--task",     "--limit",     "--report",
                                          "--profile", "--services", "--user",      "--objective",
                                          "--publish", "--timings",  "--review"};
  std::set<std::string> given;
  RunRequest request;
  auto word = words.begin();
  for (; word != words.end() && word->starts_with('-') && *word != "--"; ++word) {
    const size_t equals = word->find('=');
    const std::string option = word->substr(0, equals);
    if (std::ranges::count(known, option) == 0) {
      throw common::InputError("unknown option " + option, common::suggest(option, known));
    }
    if (option == "--timings" || option == "--review") {
      if (equals != std::string::npos) {
        throw common::InputError(option + " takes no value", "Write it alone.");
      }
      (option == "--review" ? request.review : request.timings) = true;
      continue;
    }
    std::string value;
    if (equals != std::string::npos) {
      value = word->substr(equals + 1);
    } else if (word + 1 != words.end() && word[1] != "--") {
      value = *++word;
    }
    if (value.empty()) {
      throw common::InputError(option + " needs a value", "See sandcell --help.");
    }
    if (!given.insert(option).second && option != "--input" && option != "--limit" &&
        option != "--profile" && option != "--publish") {
      throw common::InputError(option + " is given twice", "Give it once.");
    }
    apply_option(request, option, std::move(value));
  }
  if (request.workspace && request.persistent) {
    throw common::InputError("--workspace and --persistent both name a workspace", "Choose one.");
  }
  if (request.review && !request.workspace && !request.persistent) {
    throw common::InputError("--review has no workspace to review", "Add --workspace DIR.");
  }
  if (word != words.end() && *word == "--") {
    ++word;
  }
  request.command.assign(word, words.end());
  if (request.command.empty()) {
    throw common::InputError("no command to run", "For example: sandcell run -- sh");
  }
  return request;
}

}  // namespace cell
