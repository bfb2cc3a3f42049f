#pragma once

#include <atomic>
#include <mutex>

#include "common/enum_names.h"
#include "reference-sandbox/tools/mcp/transport.h"

namespace gateway {

/// What became of a call. Only a rollback leads to `Undone`.
enum class State { Done, Failed, Unknown, Undone };
constexpr auto enum_names(State) { return common::names("done", "failed", "unknown", "undone"); }

struct Outcome {
  State state;
  /// A tool's result, also where the upstream gave none.
  SharedJson result;
};

/// The MCP client of one tool server. Whatever it returns is free of the server's secrets.
class Upstream {
 public:
  /// Starts the program, if it is one. Nothing is sent until it is needed.
  explicit Upstream(UpstreamSettings settings);

  [[nodiscard]] const UpstreamSettings& settings() const { return settings_; }
  [[nodiscard]] Transport& transport() { return *transport_; }

  /// The definitions on all pages. Throws WireError.
  Json list_tools();
  /// Sends it at most once.
  Outcome call(const std::string& tool, const Json& arguments);

 private:
  void initialise(Deadline deadline);
  /// The whole response.
  Json request(const std::string& method, Json parameters, Deadline deadline);
  Json list_pages(Deadline deadline);

  UpstreamSettings settings_;
  std::vector<std::string> secret_spellings_;
  std::unique_ptr<Transport> transport_;
  std::mutex initialising_;
  std::atomic<uint64_t> last_id_ = 0;
};

}  // namespace gateway
