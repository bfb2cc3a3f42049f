#include <algorithm>

#include "reference-sandbox/tools/parts.h"

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  return gateway::run_program(gateway::Parts(), words);
}
