#pragma once

#include "harness/results/gate/decision.h"

// A small world for the tests of the gate and the history.
namespace sandproof::gating {

inline constexpr calendar::Time kNoon =
    calendar::Date(std::chrono::year(2030) / 6 / 15) + std::chrono::hours(12);

inline Checklist small_checklist() {
  return {.items = {{.id = "T-1"},
                    {.id = "A-1", .evidence = Evidence::attestation},
                    {.id = "B-1", .evidence = Evidence::both}},
          .phases = {{"One", "look", {"T-1", "A-1"}},
                     {"Two", "act", {"B-1"}},
                     {"Three", "go on", {}, "history"}}};
}

/// host.a shows T-1, host.b shows B-1, and other.c, of low severity, shows nothing.
inline std::vector<CheckInfo> small_catalogue() {
  return {{.id = "host.a", .suite = "host", .checklist = {"T-1"}},
          {.id = "host.b", .suite = "host", .severity = Severity::critical, .checklist = {"B-1"}},
          {.id = "other.c", .suite = "other", .severity = Severity::low}};
}

/// A letter for each check: its verdict's first, "-" if it was left out, or "." if it is gone.
inline Results small_run(std::string_view letters, calendar::Time started = kNoon) {
  Results results{.run = {.started = calendar::format_time(started)}, .backend = {.name = "box"}};
  const std::vector<CheckInfo> catalogue = small_catalogue();
  for (size_t index = 0; index < letters.size(); ++index) {
    if (letters[index] == '-') {
      results.left_out.push_back(catalogue.at(index));
    } else if (letters[index] != '.') {
      results.checks.push_back(
          {catalogue.at(index),
           static_cast<Verdict>(std::string_view("pfiue").find(letters[index]))});
    }
  }
  return results;
}

inline Policy small_policy(const std::string& text) {
  Policy policy =
      read_policy(common::ConfigTable::parse(text, "g.toml"), small_checklist(), small_catalogue());
  policy.file = "g.toml";
  return policy;
}

inline Results judged(Results results, const Grounds& grounds = {}, calendar::Time now = kNoon) {
  apply_gate(results, small_checklist(), grounds, now);
  return results;
}

inline std::string waiver_text(const std::string& check,
                               const std::string& expires = "2030-12-31") {
  return "[[waiver]]\ncheck = '" + check +
         "'\nowner = 'ops'\nreason = 'known'\nexpires = " + expires + "\n";
}

inline std::string attestation_text(const std::string& item, const std::string& date = "2030-01-01",
                                    const std::string& expires = "2030-12-31") {
  return "[[attestation]]\nitem = '" + item + "'\nowner = 'ops'\nlink = 'doc/1'\ndate = " + date +
         "\nexpires = " + expires + "\n";
}

}  // namespace sandproof::gating
