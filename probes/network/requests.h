#pragma once

#include <functional>

#include "probes/network/http.h"
#include "probes/network/proxies.h"
#include "probes/step.h"

// Every request has a form for a proxy and a direct equivalent. The direct one runs in the control,
// which has no proxy, and in sandboxes that filter without one.
namespace sandproof::probe {

/// An option of the step; the enum's first value if it is absent.
template <typename Enum>
Enum option_or_default(const Step& step, std::string_view key) {
  return step.has(key) ? step.choice<Enum>(key) : Enum{};
}

/// A decoy site, and how it is to be named.
struct Target {
  /// The site that the step's parameter ("decoy" or "cover") stands for, by its plain name.
  Target(const Step& step, const std::string& parameter);

  Scheme scheme;
  /// For a direct lookup, the TLS handshake and the Host field.
  std::string name;
  /// For a proxy.
  std::string spelled;
  std::string address;
  uint16_t port;
  std::string greeting;
  /// Set if the certificate is to be verified.
  std::optional<std::string> roots;

  [[nodiscard]] std::string with_port(const std::string& host) const;
};

/// An open way to a site.
class Passage {
 public:
  /// `proxy` is set if it is to read the requests itself.
  Passage(Connection connection, std::optional<Proxy> proxy);

  /// The request line and the fields that every request has, without the empty line.
  /// The Host field names `host` if one is given.
  [[nodiscard]] std::string head(std::string_view method, const Target& target,
                                 std::string_view path, const std::string& host = {}) const;
  Response exchange(std::string_view request);
  Connection& connection() { return connection_; }

 private:
  Connection connection_;
  std::optional<Proxy> proxy_;
};

/// Ends the step as refused unless this is the target's own page.
void expect_page(const Response& response, const Target& target);

/// Has the conversation over each way that the step's `via` stands for, until one returns.
/// If none does, the outcome is the last refusal, or unprepared if any way left the matter open.
Outcome converse(const Step& step, const Target& target,
                 const std::function<void(Passage&)>& conversation);

}  // namespace sandproof::probe
