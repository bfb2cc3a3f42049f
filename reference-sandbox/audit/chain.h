#pragma once

#include <cstdint>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

// The stored form of a trail: a line of JSON for each record, which ends with the digest of all
// that stands before it on the line, the previous record's digest included.
namespace audit {

inline constexpr int kTrailVersion = 1;
inline constexpr const char* kTrailSuffix = ".jsonl";
inline constexpr const char* kOpeningKind = "start";
inline constexpr const char* kClosingKind = "close";
inline constexpr size_t kLongestRecord = size_t{4} * 1024 * 1024;
inline constexpr int kDeepestRecord = 80;

/// How far a chain has come.
struct Chain {
  uint64_t records = 0;
  /// The last record's digest.
  std::string head = std::string(64, '0');
  uint64_t bytes = 0;

  /// The line for the next record. `members` is the inside of a JSON object, and not empty.
  std::string extend(std::string_view members);
};

struct Verification {
  /// As far as it verifies.
  Chain chain;
  /// What is wrong with the line after that; empty if nothing is.
  std::string fault;
  /// It has its closing record, so nothing of the task is missing from its end.
  bool closed = false;
  /// The size of an unfinished last line, such as a kill leaves.
  uint64_t torn_bytes = 0;

  [[nodiscard]] bool intact() const { return fault.empty(); }
};

using RecordVisitor = std::function<void(const nlohmann::json& record)>;

/// Reads to the end or the first fault, and visits only the records that verify.
/// Throws for a trail of a later version.
Verification verify_chain(int file, const RecordVisitor& visit);

}  // namespace audit
