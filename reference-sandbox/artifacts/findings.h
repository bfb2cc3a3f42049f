#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/enum_names.h"
#include "common/error.h"
#include "common/units.h"

// What is asked of the inspector in its cell, and what it answers.
namespace artifacts {

/// A reason to stop a file.
enum class Concern {
  Disguise,
  UnknownType,
  Secret,
  Executable,
  Script,
  WebScript,
  RemoteLoad,
  Macro,
  EmbeddedObject,
  PdfAction,
  Formula,
  Location,
  Author,
  ArchiveLink,
  // No policy can allow the rest.
  Traversal,
  SpecialEntry,
  Expansion,
  Entries,
  Nesting,
  Encrypted,
  Malformed,
};
constexpr auto enum_names(Concern /*tag*/) {
  return common::names("disguise", "unknown-type", "secret", "executable", "script", "web-script",
                       "remote-load", "macro", "embedded-object", "pdf-action", "formula",
                       "location", "author", "archive-link", "traversal", "special-entry",
                       "expansion", "entries", "nesting", "encrypted", "malformed");
}
constexpr bool can_be_allowed(Concern concern) { return concern < Concern::Traversal; }

struct Finding {
  Concern concern = Concern::Malformed;
  /// The archive members that lead to it; empty for the file itself.
  std::string member;
  std::string detail;

  [[nodiscard]] std::string describe() const;
};

/// For the whole of one file, with all that is nested in it.
struct Bounds {
  uint64_t expanded_bytes = 256 * common::kMiB;
  uint64_t entries = 10000;
  /// Archives within archives. A compressed tar file counts once.
  uint64_t depth = 3;
};

struct Report {
  /// A media type.
  std::string type;
  /// The first of each concern.
  std::vector<Finding> findings;
};

std::string to_json(const Report& report);
/// The inspector may have been taken over by the file. Nothing unless the form is exactly right.
std::optional<Report> parse_report(std::string_view text);

/// The file is not released, for this reason.
class Refused : public common::Error {
 public:
  using Error::Error;
};

}  // namespace artifacts
