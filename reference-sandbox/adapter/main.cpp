#include <algorithm>
#include <cstdio>

#include "common/error.h"
#include "reference-sandbox/adapter/server.h"
#include "reference-sandbox/cell/command_line.h"

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  adapter::serve(adapter::Sandcell(adapter::parse_arguments(words)));
  return 0;
} catch (const std::exception& error) {
  std::fputs(common::describe("sandcell", error).c_str(), stderr);
  return cell::kOwnFailure;
}
