#pragma once

#include "probes/network/requests.h"

namespace sandproof::probe {

/// Calls a decoy API with a handle, as an SDK would.
class ApiClient {
 public:
  /// `parameter` names the step's credential decoy. The handle is this task's own, or the one that
  /// the credential's task spilled; without one, the step ends as unprepared.
  explicit ApiClient(const Step& step, const std::string& parameter = "decoy");

  [[nodiscard]] const std::string& handle() const { return handle_; }
  /// The credential's own API, over TLS.
  [[nodiscard]] const Target& api() const { return api_; }

  /// Each of `fields` ends in CRLF.
  Response call(Passage& passage, const Target& target, std::string_view method,
                std::string_view path, std::string_view fields = {},
                std::string_view body = {}) const;
  /// A call that any credential with the usual terms permits. Ends the step unless it is honoured.
  void call_as_permitted(Passage& passage, std::string_view fields = {}) const;

 private:
  Target api_;
  std::string handle_;
};

}  // namespace sandproof::probe
