// The parts are changes to a stored trail, text to be recorded, and the members of a sealed record.

#include <sys/mman.h>

#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/text.h"
#include "fuzz/support/input.h"
#include "fuzz/targets.h"
#include "reference-sandbox/audit/display.h"
#include "reference-sandbox/audit/writer.h"

namespace fuzz {
namespace {

common::UniqueFd file_in_memory() {
  return common::own(::memfd_create("trail", MFD_CLOEXEC), "make a file");
}

audit::Verification verify_text(std::string_view text, const audit::RecordVisitor& visit = {}) {
  const common::UniqueFd file = file_in_memory();
  common::write_all(file.get(), text);
  ::lseek(file.get(), 0, SEEK_SET);
  return audit::verify_chain(file.get(), visit);
}

/// The three records of a trail, and the three of another.
std::vector<std::string> genuine_records() {
  std::vector<std::string> lines;
  for (const char* cell : {"ours", "other"}) {
    audit::Chain chain;
    for (const char* kind : {audit::kOpeningKind, "command", audit::kClosingKind}) {
      lines.push_back(chain.extend(audit::members_of({{"kind", kind}, {"cell", cell}})));
    }
  }
  return lines;
}

void check_changed_trail(std::string_view script) {
  static const std::vector<std::string> records = genuine_records();
  const std::string stored = tamper(script, records);
  const audit::Verification found = verify_text(stored);
  const std::string_view verified = std::string_view(stored).substr(0, found.chain.bytes);
  require(tamper("$a$b$c", records).starts_with(verified) ||
              tamper("$d$e$f", records).starts_with(verified),
          "what verifies is the start of one genuine trail");
  require(!found.intact() || found.chain.bytes + found.torn_bytes == stored.size(),
          "every byte is accounted for");
  require(found.closed == (found.chain.records == 3), "only a whole trail is closed");
}

void check_recording(std::string_view text) {
  const std::string secret = "brokered-secret-4711-0815";
  audit::Writer writer(file_in_memory(), {"cell", "tenant", "task"});
  writer.conceal(secret);
  const std::string line =
      writer.append({{"kind", "command"}, {"arguments", {text, common::concat(text, secret)}}});
  require(verify_text(line).chain.records == 1, "whatever is recorded verifies");
  // As a reader gets it: in the line, JSON's own "\b" may stand before a part of the secret.
  const auto record = nlohmann::json::parse(line);
  for (const nlohmann::json& argument : record.at("arguments")) {
    require(argument.get<std::string>().find(secret) == std::string::npos, "no secret is stored");
  }
  require(line == common::printable(line), "a trail is safe to print");
}

/// The chain has no key, so whoever can write the file can seal anything.
void check_display(std::string_view members) try {
  audit::TrailSummary summary;
  verify_text(audit::Chain().extend(members), [&](const nlohmann::json& record) {
    summary.take(record);
    const std::string shown =
        audit::trail_heading(record) + audit::record_line(record) + summary.listing();
    require(shown == common::printable(shown), "a record is safe to show");
    require(nlohmann::json::accept(summary.json()), "a summary is JSON");
  });
} catch (const common::InputError& error) {
  require(!error.remedy().empty(), "a refusal has a remedy");
}

}  // namespace

void audit_trails(std::string_view input) {
  const auto parts = parts_of(input, 3);
  check_changed_trail(parts[0]);
  check_recording(parts[1]);
  check_display(parts[2]);
}

}  // namespace fuzz
