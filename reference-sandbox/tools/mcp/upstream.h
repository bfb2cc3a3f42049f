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
  /// The upstream takes it at most once, and is told if it is cancelled or takes too long.
  Outcome call(const std::string& tool, const Json& arguments,
               const std::function<bool()>& is_cancelled = {});

 private:
  void initialise(Deadline deadline);
  /// The whole response.
  Json request(const std::string& method, Json parameters, Deadline deadline,
               RequestOptions options = {});
  /// False if it is a server of the stateless revision only, or of none.
  bool shake_hands(Deadline deadline);
  Json send_call(const std::string& tool, const Json& arguments, Deadline deadline,
                 const std::function<bool()>& is_cancelled);
  /// As last listed; null if it was not.
  Json definition_of(const std::string& tool);
  Json list_pages(Deadline deadline);

  UpstreamSettings settings_;
  std::vector<std::string> secret_spellings_;
  std::unique_ptr<Transport> transport_;
  std::mutex initialising_;
  std::atomic<bool> is_stateless_ = false;
  std::mutex listing_;
  SharedJson listed_;
  std::atomic<uint64_t> last_id_ = 0;
};

}  // namespace gateway
