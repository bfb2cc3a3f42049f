#include <algorithm>
#include <vector>

#include "reference-sandbox/artifacts/program.h"

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  return artifacts::run_program(words, {});
}
