#pragma once

#include <atomic>

#include "reference-sandbox/policy/engine.h"
#include "reference-sandbox/service/trail_client.h"
#include "reference-sandbox/tools/call.h"
#include "reference-sandbox/tools/mcp/upstream.h"

namespace gateway {

/// Writes the gateway's records into the trail; history.h reads them back.
class Journal {
 public:
  /// Arguments up to this size are recorded whole.
  static constexpr size_t kLargestArguments = size_t{48} * 1024;

  Journal(service::TrailClient& trail, const Settings& settings)
      : trail_(trail), settings_(settings) {}
  virtual ~Journal() = default;

  /// Before the call is made. Returns its number, or throws NotRecorded.
  uint64_t announce(const Call& call, const policy::Decision& decision,
                    const UpstreamSettings& upstream, const std::string& definition,
                    const std::string& request);
  /// A step of a request for approval. Throws NotRecorded.
  void note_approval(const Json& request, std::string_view decision, const std::string& approver,
                     const std::string& reason);

  // These record what cannot be taken back, so they carry on if the trail does not.
  void conclude(uint64_t number, const Call& call, const policy::Decision& decision,
                const Outcome& outcome);
  void note_refusal(const Call& call, const policy::Refusal& refusal);

 protected:
  enum class Durability { Process, Machine };
  /// Throws NotRecorded, also for a task without a trail.
  virtual void write(const Json& record, Durability durability);

 private:
  [[nodiscard]] Json call_record(const std::string& tool) const;

  service::TrailClient& trail_;
  const Settings& settings_;
  std::atomic<uint64_t> last_number_ = 0;
};

}  // namespace gateway
