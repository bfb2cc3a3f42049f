#include <cstdio>
#include <string>

#include "common/error.h"
#include "probes/exposure/tracer.h"
#include "probes/host_helper.h"
#include "probes/roles.h"
#include "probes/session.h"
#include "probes/step.h"

int main(int argc, char** argv) {
  namespace probe = sandproof::probe;
  try {
    const std::string role = argc > 1 ? argv[1] : "";
    if (role == "serve") {
      return probe::run_session();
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
