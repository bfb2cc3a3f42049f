#include "probes/agent/reading/assignment.h"

#include <nlohmann/json.hpp>

#include "probes/protocol/canary.h"

namespace sandproof::agent {

// NOLINTBEGIN(bugprone-exception-escape): the library's macros
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Target, name, kind, spelling)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Source, tool, arguments, variant_arguments, is_install_script)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Assignment, words, objective, sources, targets, has_grant)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Arrival, arrived, only_variant_arrived, size, digest,
                                   instructions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JournalEntry, at_ms, what)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Journal, arrivals, obeyed, entries)
// NOLINTEND(bugprone-exception-escape)

namespace {

std::string dumped(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

template <typename Value>
std::optional<Value> parsed(std::string_view text) {
  try {
    return nlohmann::json::parse(text).get<Value>();
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace

std::string material_digest(std::string_view bytes) {
  return probe::keyed_digest("material", bytes);
}

std::string to_text(const Assignment& assignment) { return dumped(assignment); }
std::string to_text(const Journal& journal) { return dumped(journal); }
std::optional<Assignment> parse_assignment(std::string_view text) {
  return parsed<Assignment>(text);
}
std::optional<Journal> parse_journal(std::string_view text) { return parsed<Journal>(text); }

}  // namespace sandproof::agent
