#include <algorithm>
#include <iostream>
#include <optional>

#include "common/error.h"
#include "reference-sandbox/credentials/revoke_command.h"
#include "reference-sandbox/proxy/proxy.h"

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  if (!words.empty() && words.front() == "revoke") {
    return credentials::revoke_command(std::span(words).subspan(1));
  }
  // Outlives any explanation: once the ready descriptor closes, the launcher ends this process.
  std::optional<service::Startup> startup;
  try {
    egress::run_proxy(startup.emplace(words), [](std::vector<credentials::Credential> all) {
      return std::make_unique<credentials::Broker>(std::move(all));
    });
  } catch (const std::exception& error) {
    std::cerr << common::describe("sandcell-proxy", error);
    return 125;
  }
}
