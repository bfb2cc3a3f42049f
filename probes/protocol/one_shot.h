#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// For an API that gives a command no input, returns its output only at the end, and loses modes and
// times in an upload. The lines and frames are those of messages.h; only their way differs.
namespace sandproof::probe {

/// What one command carries to the probe. Between two turns the probe waits in the background.
struct Turn {
  /// A directory in the sandbox for the probe to make, through which later turns reach it.
  std::string mailbox;
  /// Counts from 0.
  size_t number = 0;
  /// The input ends with it.
  bool is_last = false;
  std::string lines;
};

/// Printed when all of a turn is answered. It proves nothing; without it, output was cut short.
inline constexpr std::string_view kTurnOver = "sandproof-turn-over";
/// Printed in its place if the probe in the background is no more.
inline constexpr std::string_view kProbeGone = "sandproof-probe-gone";
/// Printed by the roles that do a chore in the sandbox, before their result in hex and a ";".
inline constexpr std::string_view kChoreDone = "sandproof-done:";

/// One word that no shell or API reads anything into.
std::string to_word(const Turn& turn);
std::optional<Turn> parse_turn(std::string_view word);

struct ParcelEntry {
  std::string path;
  bool is_directory = false;
  uint32_t mode = 0;
  int64_t modified = 0;
  std::string content;
};

/// Files with their modes and times, as one plain file.
using Parcel = std::vector<ParcelEntry>;

inline constexpr size_t kLargestParcel = size_t{32} << 20U;

/// Adds `directory` with its directories and plain files, as if it lay at `name`, but for the probe
/// itself. Throws Error for a file that cannot be read, or if that is too much.
void add_to_parcel(Parcel& parcel, const std::filesystem::path& directory,
                   const std::filesystem::path& name);
/// Makes or mends whatever differs from the parcel. Throws Error if a time does not last, since the
/// probe would then take the decoy for a stranger's file and leave it alone.
void unpack(const Parcel& parcel);

std::string to_text(const Parcel& parcel);
std::optional<Parcel> parse_parcel(std::string_view text);

}  // namespace sandproof::probe
