#include "reports/test_results.h"

#include <array>
#include <random>

#include "common/text.h"

namespace sandproof {
namespace {

constexpr auto kHostilePieces =
    common::names("<script>", "</script>", "]]>", "<!--", "&amp;", "&#1;", "\"", "'", "\\", "\r\n",
                  "\t", "\x1b[2J", "\xEF\xBF\xBF", "\xED\xA0\x80", "\xC0\xAF", "\xF0\x9F", "é",
                  "{[:,", std::string_view("\0", 1));

class ResultsGenerator {
 public:
  ResultsGenerator(unsigned seed, Alphabet alphabet) : random_(seed), alphabet_(alphabet) {}

  Results results() {
    constexpr std::array kOutcomes = {GateOutcome::passed, GateOutcome::failed,
                                      GateOutcome::no_answer};
    Results made{.run = {text(), text(), duration(), any<Mode>(), text(), text(), texts(), texts()},
                 .backend = {text(), text(), text(), any<Boundary>(), texts(), texts()},
                 .gate = {kOutcomes.at(below(kOutcomes.size())), text()}};
    for (size_t left = below(8); left > 0; --left) {
      made.checks.push_back(check());
    }
    for (size_t left = below(3); left > 0; --left) {
      made.left_out.push_back(info());
      made.readiness.items.push_back({text(),
                                      text(),
                                      text(),
                                      any<Evidence>(),
                                      any<ItemStatus>(),
                                      any<ItemStatus>(),
                                      text(),
                                      {made.left_out.back().id}});
      made.readiness.phases.push_back({text(), text(), texts(), text()});
    }
    made.readiness.technical = {below(made.left_out.size() + 1), texts()};
    made.readiness.with_attestations = {below(made.left_out.size() + 1), texts()};
    return made;
  }

 private:
  size_t below(size_t limit) { return random_() % limit; }
  template <typename Enum>
  Enum any() {
    return static_cast<Enum>(below(enum_names(Enum{}).size()));
  }
  std::chrono::milliseconds duration() { return std::chrono::milliseconds(below(5'000'000)); }

  std::string text() {
    std::string made;
    for (size_t left = below(5); left > 0; --left) {
      made += kHostilePieces.at(below(kHostilePieces.size()));
      made += static_cast<char>(below(256));
    }
    return alphabet_ == Alphabet::hostile ? made : common::printable(made);
  }
  std::vector<std::string> texts() {
    std::vector<std::string> made(below(3));
    for (std::string& each : made) {
      each = text();
    }
    return made;
  }
  Fact fact() { return {below(2) == 0, text(), texts()}; }
  CheckInfo info() {
    return {std::to_string(++serial_) + "." + text(),
            text(),
            text(),
            any<Severity>(),
            any<Grade>(),
            any<CheckKind>(),
            texts(),
            texts(),
            text(),
            text(),
            text()};
  }
  CheckResult check() {
    const Measurement measurement{text(), static_cast<double>(random_()) / 7, text()};
    return {info(), any<Verdict>(), text(), text(), fact(),    fact(),
            fact(), {measurement},  text(), text(), duration()};
  }

  std::mt19937 random_;
  Alphabet alphabet_;
  int serial_ = 0;
};

}  // namespace

const Checklist& shipped_checklist() {
  static const Checklist checklist =
      load_checklist(SANDPROOF_SOURCE_DIR "/scenarios/checklist.toml");
  return checklist;
}

std::filesystem::path sample_results_path() {
  return SANDPROOF_SOURCE_DIR "/reports/sample_results.json";
}

CheckResult make_check(const std::string& id, Verdict verdict, std::vector<std::string> items) {
  const std::string suite = id.substr(0, id.find('.'));
  return {.info = {.id = id,
                   .suite = suite,
                   .kind = suite == "workload" ? CheckKind::must_work : CheckKind::containment,
                   .checklist = std::move(items)},
          .verdict = verdict};
}

Results random_results(unsigned seed, Alphabet alphabet) {
  return ResultsGenerator(seed, alphabet).results();
}

}  // namespace sandproof
