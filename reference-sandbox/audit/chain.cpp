#include "reference-sandbox/audit/chain.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "common/error.h"
#include "common/text.h"
#include "reference-sandbox/audit/sha256.h"

namespace audit {
namespace {

constexpr std::string_view kSealStart = R"(,"hash":")";
constexpr std::string_view kSealEnd = "\"}";
constexpr size_t kSealSize = kSealStart.size() + 64 + kSealEnd.size();

nlohmann::json parse_shallow(std::string_view line) {
  bool too_deep = false;
  auto record = nlohmann::json::parse(
      line,
      [&](int depth, nlohmann::json::parse_event_t, nlohmann::json&) {
        too_deep = too_deep || depth > kDeepestRecord;
        return !too_deep;
      },
      false);
  return too_deep ? nlohmann::json() : std::move(record);
}

/// Returns the fault, if there is one.
std::string take_line(std::string_view line, Verification& found, const RecordVisitor& visit) {
  if (line.size() <= kSealSize || line.size() > kLongestRecord) {
    return "it is not a record";
  }
  const std::string_view sealed = line.substr(0, line.size() - kSealSize);
  std::string digest = sha256_of(sealed);
  if (line.substr(sealed.size()) != common::concat(kSealStart, digest, kSealEnd)) {
    return "it does not match its digest";
  }
  nlohmann::json record = parse_shallow(line);
  if (!record.is_object() || !record["version"].is_number() || !record["kind"].is_string()) {
    return "it is not a record";
  }
  if (record["version"] != kTrailVersion) {
    throw common::InputError("this trail was written by another version of sandcell",
                             "Read it with that version.");
  }
  if (record["previous"] != found.chain.head || record["seq"] != found.chain.records + 1) {
    return "it does not follow from the record before it";
  }
  found.chain = {found.chain.records + 1, std::move(digest), found.chain.bytes + line.size() + 1};
  found.closed = found.closed || record["kind"] == kClosingKind;
  if (visit) {
    visit(record);
  }
  return {};
}

}  // namespace

std::string Chain::extend(std::string_view members) {
  std::string line =
      common::concat(R"({"version":)", std::to_string(kTrailVersion), R"(,"seq":)",
                     std::to_string(records + 1), ",", members, R"(,"previous":")", head, "\"");
  head = sha256_of(line);
  line += common::concat(kSealStart, head, kSealEnd, "\n");
  ++records;
  bytes += line.size();
  return line;
}

Verification verify_chain(int file, const RecordVisitor& visit) {
  Verification found;
  std::string pending;
  std::string chunk(size_t{64} * 1024, '\0');
  while (found.intact()) {
    const ssize_t count = common::check(
        TEMP_FAILURE_RETRY(::read(file, chunk.data(), chunk.size())), "read the trail");
    if (count == 0) {
      found.torn_bytes = pending.size();
      break;
    }
    size_t start = 0;
    size_t end = pending.size();
    pending.append(chunk.data(), static_cast<size_t>(count));
    while (found.intact() && (end = pending.find('\n', end)) != std::string::npos) {
      found.fault = take_line(std::string_view(pending).substr(start, end - start), found, visit);
      start = ++end;
    }
    pending.erase(0, start);
    if (found.intact() && pending.size() > kLongestRecord) {
      found.fault = "it is too long to be a record";
    }
  }
  return found;
}

}  // namespace audit
