#include "reference-sandbox/egress/remedy.h"

#include "reference-sandbox/egress/rules/decide.h"

namespace egress {

std::string remedy_for(const Refusal& refusal, const Subject& subject, const std::string& method,
                       const std::string& path) {
  using common::concat;
  const auto list = [](const char* key, const std::string& item) {
    return concat("\n", key, " = [", common::json_quote(item), "]");
  };
  const auto& [host, port] = subject.endpoint.value();
  std::string rule = concat("[[network.allow]]", list("hosts", host.in_url()),
                            port == 443 ? "" : concat("\nports = [", std::to_string(port), "]"));
  const std::string ahead = "# Put it before the policy's other rules for this host.\n";
  if (method != "CONNECT" &&
      method.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-") == std::string::npos) {
    rule += list("methods", method);
    // A pattern would allow more than was asked for.
    if (method != "GET" && method != "HEAD" && path.starts_with('/') &&
        path.find('*') == std::string::npos && path_is_listed({path}, subject.path)) {
      rule += list("paths", path);
    }
  }
  switch (refusal.reason()) {
    case Reason::kNoRule:
      return rule;
    case Reason::kAddress:
      // That is where clouds keep the machine's own credentials.
      return !subject.address || classify(*subject.address) == AddressClass::kLinkLocal
                 ? ""
                 : concat(ahead, rule, list("private_ranges", subject.address->text()));
    case Reason::kSecret:
      return concat("# Only if it is no real secret, or is meant for this host.\n", ahead, rule,
                    list("allow_secrets", refusal.detail()));
    case Reason::kTooLarge:
      return concat(ahead, rule, "\nmax_upload = \"1 GiB\"");
    case Reason::kDenied:
      return "# Take it out of \"deny\" in [network].";
    case Reason::kCredential:
      return concat("# Change the terms of the [[credential]] with name = ",
                    common::json_quote(refusal.detail()), ".");
    case Reason::kBudget:
      return "# Raise it in [network.budget].";
    case Reason::kQuarantine:
      return "# See \"quarantine\" and \"quarantine_allow\" in [artifacts].";
    default:
      return {};
  }
}

}  // namespace egress
