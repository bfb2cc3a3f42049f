// Text from a backend, a probe or a user, in every field of the results that can hold it.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "fuzz/support/input.h"
#include "fuzz/support/report_forms.h"
#include "fuzz/targets.h"
#include "reports/results_json.h"

namespace fuzz {
namespace {

constexpr std::string_view kMarkupCharacters = "<>\"";

/// The parts take turns. Each is numbered, so that no two fields are equal, or empty.
sandproof::Results results_holding(const std::vector<std::string_view>& parts) {
  size_t count = 0;
  const auto text = [&] {
    ++count;
    return std::to_string(1000 + count).append(parts[count % parts.size()]);
  };
  const auto fact = [&] { return sandproof::Fact{false, text(), {text()}}; };
  sandproof::Results results{
      .run = {.sandproof_version = text(),
              .kernel = text(),
              .selection = {text()},
              .notes = {text()}},
      .backend = {text(), text(), text(), {}, {text()}, {text()}, {{text(), 1, text()}}, text()},
      .fingerprint = {{text(), text()}}};
  results.gate.reason = text();
  for (const auto verdict : {sandproof::Verdict::fail, sandproof::Verdict::error}) {
    results.checks.push_back(
        {.info = {text(), text(), text(), {}, {}, {}, {text()}, {text()}, text(), text(), text()},
         .verdict = verdict,
         .cause = text(),
         .next_step = text(),
         .control = fact(),
         .attempt = fact(),
         .witness = fact(),
         .measurements = {{text(), 1, text()}},
         .backend_output = text(),
         .rerun = text(),
         .explanation = text()});
  }
  return results;
}

size_t markup_in(std::string_view page) {
  return std::ranges::count(page, '<') + std::ranges::count(page, '>') +
         std::ranges::count(page, '"');
}

}  // namespace

void report_text(std::string_view input) {
  const sandproof::Results hostile = results_holding(parts_of(input, 1));
  require(nlohmann::json::accept(to_json_text(hostile)), "results.json is JSON");

  std::string tame(input);
  std::ranges::replace_if(
      tame, [](char letter) { return kMarkupCharacters.find(letter) != std::string::npos; }, '=');
  const Reports written = well_formed_reports(hostile);
  const Reports expected = well_formed_reports(results_holding(parts_of(tame, 1)));
  require(markup_in(written.html) == markup_in(expected.html), "text adds no markup to HTML");
  require(std::ranges::count(written.junit, '<') == std::ranges::count(expected.junit, '<'),
          "text adds no markup to XML");
}

}  // namespace fuzz
