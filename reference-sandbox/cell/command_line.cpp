#include "reference-sandbox/cell/command_line.h"

#include "common/error.h"
#include "common/text.h"

namespace cell {
namespace {

void set_once(std::optional<std::string>& slot, const std::string& option, std::string value) {
  if (slot) {
    throw common::InputError(option + " is given twice", "Give it once.");
  }
  slot = std::move(value);
}

}  // namespace

RunRequest parse_run_arguments(std::span<const std::string> words) {
  RunRequest request;
  auto word = words.begin();
  for (; word != words.end() && word->starts_with('-') && *word != "--"; ++word) {
    const size_t equals = word->find('=');
    const std::string option = word->substr(0, equals);
    if (option != "--policy" && option != "--input" && option != "--workspace") {
      throw common::InputError("unknown option " + option,
                               common::suggest(option, {"--policy", "--input", "--workspace"}));
    }
    std::string value;
    if (equals != std::string::npos) {
      value = word->substr(equals + 1);
    } else if (word + 1 != words.end() && word[1] != "--") {
      value = *++word;
    }
    if (value.empty()) {
      throw common::InputError(option + " needs a path", "See sandcell --help.");
    }
    if (option == "--input") {
      request.inputs.push_back(std::move(value));
    } else {
      set_once(option == "--policy" ? request.policy_file : request.workspace, option, value);
    }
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
