#include <algorithm>

#include "reference-sandbox/service/runtime.h"
#include "reference-sandbox/tools/parts.h"

int main(int argc, char** argv) {
  const auto words = service::words_of(argc, argv);
  return gateway::run_program(gateway::Parts(), words);
}
