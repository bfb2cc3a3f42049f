#include <algorithm>
#include <vector>

#include "reference-sandbox/artifacts/program.h"

int main(int argc, char** argv) {
  const auto words = service::words_of(argc, argv);
  return artifacts::run_program(words, {});
}
