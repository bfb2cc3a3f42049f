#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "reference-sandbox/egress/rules/policy.h"
#include "reference-sandbox/service/startup.h"

namespace credentials {

/// One [[credential]] table, with its secret fetched and its handle minted.
struct Credential {
  std::string name;
  /// The cell's variable that holds the handle.
  std::string variable;
  /// Only this process exchanges it, and only this cell reaches this process.
  std::string handle;
  std::string secret;
  egress::Endpoint destination;
  std::vector<std::string> methods;
  std::vector<std::string> paths;
  /// The request headers in which the handle stands for the secret.
  std::vector<std::string> headers;
  std::optional<std::chrono::milliseconds> lifetime;
  /// How old the secret may be when it is used, if its source can change.
  std::optional<std::chrono::milliseconds> refresh;
  /// Fetches the secret anew, with the operator's rights. Throws InputError.
  std::function<std::string()> fetch;
};

/// Checks every table before it fetches any secret. Throws InputError.
std::vector<Credential> read_credentials(const service::Startup& startup,
                                         const egress::Policy& network);

}  // namespace credentials
