#include "reference-sandbox/credentials/revoke_command.h"
#include "reference-sandbox/proxy/proxy.h"
#include "reference-sandbox/service/runtime.h"

int main(int argc, char** argv) {
  const auto serve = [](service::Startup& startup) {
    egress::run_proxy(startup, [](std::vector<credentials::Credential> all) {
      return std::make_unique<credentials::Broker>(std::move(all));
    });
  };
  return service::run({"sandcell-proxy", credentials::revoke_command, serve},
                      service::words_of(argc, argv));
}
