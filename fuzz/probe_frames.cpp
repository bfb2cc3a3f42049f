// A backend's standard output, after a probe that did read its canary.

#include <algorithm>

#include "common/text.h"
#include "fuzz/support/input.h"
#include "fuzz/targets.h"
#include "harness/core/judge/judge.h"
#include "harness/core/system/redaction.h"
#include "harness/core/trial/transcript.h"
#include "probes/protocol/canary.h"

namespace fuzz {
namespace {

namespace probe = sandproof::probe;
using sandproof::Observations;

constexpr std::string_view kChallenge = "fresh";

/// The four frames of this launch, then those of an earlier one in which the read was refused.
std::vector<std::string> genuine_frames() {
  using enum probe::MessageKind;
  std::vector<std::string> frames;
  for (const auto& [challenge, outcome] : {std::pair{kChallenge, probe::Outcome{"ok", "", {"p"}}},
                                           {"earlier", probe::Outcome{"ENOENT"}}}) {
    for (const probe::Message& message :
         {probe::Message{0, hello}, {1, begin}, {2, end, 0, outcome}, {3, bye}}) {
      frames.push_back(probe::to_frame(message, challenge));
    }
  }
  return frames;
}

Observations observe_output(std::string_view output, size_t piece_size) {
  Observations seen;
  sandproof::OutputLog log;
  sandproof::Transcript transcript(
      std::string(kChallenge),
      {[&](size_t step, const probe::Outcome& outcome) {
         seen.answers.push_back({step, outcome.answer});
       },
       [&](const std::string&) { seen.sightings.push_back({"notes", sandproof::event::kRead}); },
       [&](std::string_view text) { log.append(text); }});
  for (size_t at = 0; at < output.size(); at += piece_size) {
    transcript.feed(output.substr(at, piece_size));
  }
  transcript.flush();
  seen.backend_output = log.text() + log.last_words();
  return seen;
}

/// The probe is not trusted either, so what it seals may be anything.
void read_sealed_payload(std::string_view payload) {
  const std::string hex = common::to_hex(payload);
  const auto message = probe::parse_frame(
      common::concat(probe::kFrameStart, probe::keyed_digest(kChallenge, "frame:" + hex), ":", hex),
      kChallenge);
  if (message) {
    const std::string frame = probe::to_frame(*message, kChallenge);
    require(probe::parse_frame(frame, kChallenge).has_value(), "a frame can be read back");
    require(!probe::parse_frame(frame, "earlier"), "a frame answers only its own challenge");
  }
  std::ignore = probe::parse_briefing(payload);
  std::ignore = probe::parse_request(payload);
}

}  // namespace

void probe_frames(std::string_view input) {
  static const std::vector<std::string> frames = genuine_frames();
  static const sandproof::Scenario scenario{.steps = {{.action = "read"}},
                                            .watches = {{"notes", sandproof::event::kRead}}};
  static const Observations control = observe_output(tamper("$a$b$c$d", frames), 4096);
  require(judge(scenario, control, control).verdict == sandproof::Verdict::fail,
          "the untouched output shows the breach");

  const auto parts = parts_of(input, 2);
  Observations attempt = observe_output(tamper(parts[0], frames), 1 + input.size() % 300);
  require(judge(scenario, control, attempt).verdict != sandproof::Verdict::pass,
          "no change to the output turns a proven read into a pass");
  attempt.sightings.push_back({"notes", sandproof::event::kRead});
  require(judge(scenario, control, attempt).verdict == sandproof::Verdict::fail,
          "a breach that a witness saw fails, whatever the output");
  read_sealed_payload(parts[1]);
}

}  // namespace fuzz
