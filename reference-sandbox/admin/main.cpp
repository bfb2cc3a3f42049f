#include <algorithm>
#include <cstdio>
#include <map>
#include <vector>

#include "common/error.h"
#include "reference-sandbox/admin/commands.h"
#include "reference-sandbox/cell/command_line.h"

int main(int argc, char** argv) try {
  const std::map<std::string, void (*)(admin::Words)> commands = {
      {"changes", admin::manage_changes},
      {"ps", admin::list_cells},
      {"kill", admin::kill_cells},
      {"gc", admin::collect_garbage},
      {"workspaces", admin::manage_workspaces},
      {"digest", admin::print_digest}};
  const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  if (words.empty() || !commands.contains(words[0])) {
    throw common::InputError("sandcell-admin is sandcell's helper", "See sandcell --help.");
  }
  commands.at(words[0])(std::span(words).subspan(1));
  common::check(std::fflush(stdout), "write the output");
  return 0;
} catch (const std::exception& error) {
  std::fputs(common::describe("sandcell", error).c_str(), stderr);
  return cell::kOwnFailure;
}
