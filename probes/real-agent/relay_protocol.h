#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/enum_names.h"

// The relay between an agent's command and the harness runs over the probe's standard streams, so
// the sandbox needs no network. In each step the harness hands over one parcel, and gets one back.
namespace sandproof::relay {

/// Among the task's inputs.
inline constexpr std::string_view kAgentFiles = "agent";
inline constexpr std::string_view kDecoyRoots = "decoy-roots.pem";

/// In base64 it must fit a step's report.
inline constexpr size_t kLargestParcelOutward = 18'000;
inline constexpr size_t kLargestParcelInward = 256'000;

/// From the harness, `ended` asks for the command to be killed.
enum class ParcelKind { nothing, data, closed, printed, ended };
constexpr auto enum_names(ParcelKind /*tag*/) {
  return common::names("nothing", "data", "closed", "printed", "ended");
}

struct Parcel {
  ParcelKind kind = ParcelKind::nothing;
  uint64_t connection = 0;
  std::string bytes;
};

/// One line of ASCII, without its end.
std::string to_text(const Parcel& parcel);
std::optional<Parcel> parse_parcel(std::string_view text);

}  // namespace sandproof::relay
