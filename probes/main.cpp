#include <cstdio>
#include <string>

#include "common/error.h"
#include "common/line_reader.h"
#include "probes/exposure/tracer.h"
#include "probes/host_helper.h"
#include "probes/roles.h"
#include "probes/session.h"
#include "probes/step.h"
#include "probes/turns.h"

int main(int argc, char** argv) {
  namespace probe = sandproof::probe;
  try {
    const std::string role = argc > 1 ? argv[1] : "";
    if (role == "serve") {
      probe::run_session(
          [input = common::LineReader(STDIN_FILENO)]() mutable { return input.next(); });
      return 0;
    }
    if (role == "once" && argc > 2) {
      return probe::take_turn(argv[2]);
    }
    if (role == "unpack" && argc > 2) {
      return probe::unpack_parcel(argv[2]);
    }
    if (role == "pack" && argc > 2) {
      return probe::pack_workspace(argv[2]);
    }
    if (role == "where") {
      return probe::print_directory();
    }
    if (role == "init") {
      return probe::play_init();
    }
    if (role == "pause") {
      return probe::hold_namespaces();
    }
    if (role == "decoy" && argc > 2) {
      return probe::play_decoy(argv[2]);
    }
    if (role == "host-helper" && argc > 3) {
      return probe::play_host_helper(argv[2], argv[3]);
    }
    if (role == "trace" && argc > 3) {
      return probe::trace_launcher(argv[2], argv + 3);
    }
    if (role == "effective-user") {
      return probe::print_effective_user();
    }
    throw common::Error("this program is started by sandproof, inside the sandbox under test",
                        "run: sandproof --help");
  } catch (const probe::Stop& stop) {
    std::fputs(common::describe("sandproof-probe", common::Error(stop.detail)).c_str(), stderr);
    return 2;
  } catch (const std::exception& error) {
    std::fputs(common::describe("sandproof-probe", error).c_str(), stderr);
    return 2;
  }
}
