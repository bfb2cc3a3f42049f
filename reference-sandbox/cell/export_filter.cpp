// Build tool: writes the source file that defines default_filter().

#include <cstdio>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/cell/syscall_rules.h"

int main(int argc, char** argv) try {
  if (argc != 2) {
    throw common::InputError("expected the name of the file to write");
  }
  std::string source =
      "#include \"reference-sandbox/cell/default_filter.h\"\n\n"
      "std::vector<sock_filter> cell::default_filter() {\n  return {";
  for (const sock_filter& step : cell::compile_filter(cell::default_syscall_rules())) {
    source += common::concat("{", std::to_string(step.code), ",", std::to_string(step.jt), ",",
                             std::to_string(step.jf), ",", std::to_string(step.k), "U},");
  }
  common::write_file_atomically(argv[1], source + "};\n}\n");
  return 0;
} catch (const std::exception& error) {
  std::fputs(common::describe("export_filter", error).c_str(), stderr);
  return 1;
}
