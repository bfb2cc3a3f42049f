#include <gmock/gmock.h>

#include "harness/results/gate/test_gate.h"
#include "testing/complaint.h"

namespace sandproof::gating {

TEST(GateFile, EveryMistakeIsToldWithItsLineAndARemedy) {
  const std::string waiver = waiver_text("host.a");
  const auto edited = [&](std::string_view from, std::string_view to) {
    return common::replace_all(waiver, from, to);
  };
  const std::string phase = "[[phase]]\nname = 'x'\nallows = 'y'\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"[requir]", R"(g.toml:1: unknown key "requir" | did you mean "require")"},
      {"[require]\nsuite = ['host']", R"(g.toml:2: unknown key "suite" | did you mean "suites")"},
      {"[require]\nsuites = ['hots']", R"(unknown suite "hots" | did you mean "host")"},
      {"[require]\nitems = ['T1']", R"(unknown item "T1" | did you mean "T-1")"},
      {"[require]\nphase = 4", "from 1 to 3"},
      {"[require]\nitems = ['A-1']\nattestations = false", "only an attestation can show A-1"},
      {"phase = 2", "put a line [require] above it"},
      {"[block]\nseverity = 'hihg'", R"(did you mean "high")"},
      {"[block]\ninconclusive = 'yes'", "must be true or false"},
      {"version = 2", "newer than this program"},
      {edited("host.a", "host.aa"), R"(g.toml:2: unknown check "host.aa" | did you mean "host.a")"},
      {edited("'ops'", "'TODO'"), R"("owner" is a placeholder)"},
      {edited("reason = 'known'", ""), R"("reason" is missing)"},
      {edited("expires = 2030-12-31", ""), R"("expires" is missing)"},
      {edited("2030-12-31", "'01/02/2030'"),
       R"(g.toml:5: "expires" is not a date | write expires = 2030-01-31)"},
      {edited("2030-12-31", "'2030-02-30'"), "is not a date"},
      {edited("2030-12-31", "2030-12-31T10:00:00Z"), "is not a date"},
      {waiver + "verdict = 'error'", "cannot be waived"},
      {waiver + waiver, "g.toml:7: a second entry for host.a"},
      {attestation_text("T-1"), "cannot be attested"},
      {attestation_text("A-1", "2030-02-01", "2030-01-01"), "expires before its date"},
      {attestation_text("A-1", "''"), R"("date" is not a date)"},
      {phase, "needs at least one item"},
      {phase + "items = ['T-1']\n" + phase + "items = ['T-1']", "already in a phase"}};
  for (const auto& each : cases) {
    EXPECT_THAT(testing::complaint([&] { small_policy(each.first); }),
                testing::HasSubstr(each.second));
  }
}

TEST(GateFile, DatesMayBeQuoted) {
  EXPECT_EQ(small_policy(waiver_text("host.a", "'2030-03-04'")).waivers,
            small_policy(waiver_text("host.a", "2030-03-04")).waivers);
}

TEST(GateFile, TheStarterAttestsNothingUntilItIsFilledIn) {
  std::string text = starter_gate_file(small_checklist());
  EXPECT_TRUE(small_policy(text).attestations.empty());
  EXPECT_EQ(terms_of(small_policy(text)), terms_of({}));
  text = common::replace_all(text, R"(= "")", R"(= "2030-01-01")");
  EXPECT_EQ(small_policy(text).attestations.size(), 2);
}

}  // namespace sandproof::gating
