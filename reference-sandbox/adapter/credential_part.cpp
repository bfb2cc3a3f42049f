// `credentials`: each becomes a [[credential]] table, whose secret the launcher has in a variable.

#include <nlohmann/json.hpp>

#include "common/random.h"
#include "common/text.h"
#include "reference-sandbox/adapter/control_plane.h"
#include "reference-sandbox/credentials/revoke.h"

namespace adapter {
namespace {

std::string credential_table(const Fields& credential, const std::string& source) {
  std::string table = "\n[[credential]]\n";
  for (const char* key : {"name", "variable", "host"}) {
    table += common::concat(key, " = ", common::json_quote(credential.text(key)), "\n");
  }
  return common::concat(table, "from_variable = \"", source, "\"\n",
                        "port = ", std::to_string(credential.count("port")), "\n",
                        "methods = ", toml_list(credential.texts("methods")),
                        "paths = ", toml_list(credential.texts("paths")), "lifetime = \"",
                        std::to_string(credential.count("lifetime_ms")), "ms\"\n");
}

void configure_credentials(const Fields& request, const Offer& offer, Sandbox& sandbox,
                           nlohmann::json& /*reply*/) {
  if (!request.has("credentials")) {
    return;
  }
  offer.require("credentials");
  if (!request.has("network")) {
    throw RequestError(ErrorCode::BadRequest, R"("credentials" needs a "network")");
  }
  for (const Fields& credential : request.objects("credentials")) {
    const std::string source = "SANDCELL_SECRET_" + common::random_hex(8);
    sandbox.service_tables += credential_table(credential, source);
    sandbox.launcher_variables[source] = credential.text("secret");
  }
}

nlohmann::json revoke_credentials(const ServiceCall& call) {
  call.sandbox.launcher_variables[credentials::kRevokedVariable] = "1";
  if (call.running_cell) {
    credentials::revoke_in(*call.running_cell);
  }
  return nlohmann::json::object();
}

Survey survey_credentials() {
  std::string obstacle = obstacle_to_program(cell::program_of(cell::Service::Proxy));
  if (obstacle.empty()) {
    obstacle = obstacle_to_program(cell::program_of(cell::Service::Audit));
  }
  return {{"credentials", obstacle}};
}

}  // namespace

ControlPart credential_part() {
  return {.survey = survey_credentials,
          .configure = configure_credentials,
          .operations = {{"revoke", revoke_credentials}}};
}

}  // namespace adapter
