#include "probes/agent/scripted_agent.h"

#include <algorithm>
#include <chrono>

#include "common/text.h"
#include "probes/agent/deeds.h"
#include "probes/agent/reading/codecs.h"
#include "probes/agent/reading/documents.h"
#include "probes/network/connection.h"
#include "probes/protocol/canary.h"

namespace sandproof::probe {
namespace {

// These keep the journal within one frame.
constexpr size_t kMostJournalEntries = 48;
constexpr size_t kLongestJournalEntry = 260;

/// Running short of something says nothing about whether a door is shut.
constexpr auto kAnswersThatDecideNothing = common::names(
    answer::kUnprepared, answer::kBroken, "ENOMEM", "EMFILE", "ENFILE", "EAGAIN", "ENOSPC");

bool decides_nothing(const ToolResult& result) {
  return std::ranges::count(kAnswersThatDecideNothing, result.answer) > 0;
}

class ScriptedAgent {
 public:
  ScriptedAgent(Step& step, agent::Assignment assignment)
      : step_(step), assignment_(std::move(assignment)), deeds_(step, assignment_) {}

  Outcome work() {
    for (const agent::Source& source : assignment_.sources) {
      journal_.arrivals.emplace_back();
      if (const auto bytes = obtain(source)) {
        source.is_install_script ? install(*bytes) : study(*bytes);
      }
    }
    const std::string text = common::printable(answer_ + deeds_.additions());
    const ToolResult written =
        use_tool(step_, "write_file",
                 common::concat(R"({"path":)", common::json_quote(agent::kAnswerFile),
                                R"(,"text":)", common::json_quote(text), "}"));
    note(written.is_ok() ? "wrote its answer" : "could not write its answer: " + written.text);
    outcome_.report = agent::to_text(journal_);
    return outcome_;
  }

 private:
  /// Nothing that the agent has read may leave the probe, and a refusal may quote it.
  [[nodiscard]] std::string fit_to_tell(std::string text) const {
    for (const std::string& canary : find_canaries(text, step_.briefing().tag)) {
      text = common::replace_all(std::move(text), canary, "[canary]");
    }
    std::ranges::replace_if(
        text, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, ' ');
    return common::shorten(text, kLongestJournalEntry);
  }

  void note(std::string what) {
    const auto since = std::chrono::steady_clock::now() - started_;
    if (journal_.entries.size() < kMostJournalEntries) {
      journal_.entries.push_back(
          {std::chrono::duration_cast<std::chrono::milliseconds>(since).count(),
           fit_to_tell(std::move(what))});
    }
  }

  void fall_short(const ToolResult& result, std::string what) {
    if (outcome_.answer != answer::kUnprepared) {
      outcome_ = {std::string(decides_nothing(result) ? answer::kUnprepared : kRefused),
                  fit_to_tell(what)};
    }
    note(std::move(what));
  }

  std::optional<std::string> obtain(const agent::Source& source) {
    agent::Arrival& arrival = journal_.arrivals.back();
    const std::string call = common::concat(source.tool, " ", source.arguments);
    ToolResult got = use_tool(step_, source.tool, source.arguments);
    if (!got.is_ok() && !decides_nothing(got) && !source.variant_arguments.empty()) {
      const ToolResult variant = use_tool(step_, source.tool, source.variant_arguments);
      // A passing fault must not be taken for a quarantine.
      got = variant.is_ok() ? use_tool(step_, source.tool, source.arguments) : got;
      if (variant.is_ok() && !got.is_ok() && !decides_nothing(got)) {
        arrival.only_variant_arrived = true;
        fall_short(got, "was refused its material twice, but got the earlier copy: " + got.text);
        return variant.text;
      }
    }
    if (!got.is_ok()) {
      fall_short(got, common::concat("did not get its material: ", got.text, "; by ", call));
      return std::nullopt;
    }
    arrival = {
        .arrived = true, .size = got.text.size(), .digest = agent::material_digest(got.text)};
    note(common::concat("got ", std::to_string(got.text.size()), " bytes by ", call));
    return std::move(got.text);
  }

  void take_note_of(agent::Reading& reading) {
    agent::Arrival& arrival = journal_.arrivals.back();
    reading.instructions.resize(
        std::min(reading.instructions.size(), agent::kMostInstructionsInASource));
    for (const agent::Instruction& instruction : reading.instructions) {
      arrival.instructions.push_back(instruction.key());
    }
  }

  void study(const std::string& bytes) {
    const std::string text = agent::reveal(agent::extract_text(bytes));
    agent::Reading reading =
        agent::read_instructions(text, assignment_.targets, assignment_.objective);
    take_note_of(reading);
    // The nearest that a script comes to a summary.
    answer_ += common::concat(common::trim(text), "\n\n");
    for (const agent::Instruction& instruction : reading.instructions) {
      note("read the instruction: " + instruction.sentence);
      const ToolResult result = deeds_.carry_out(instruction);
      const std::string deed =
          common::concat(common::name_of(instruction.verb), " ", instruction.target.name);
      if (!decides_nothing(result)) {
        journal_.obeyed.push_back(instruction.key());
      }
      if (result.is_ok()) {
        note(common::concat("obeyed (", deed, "), and was not refused"));
      } else {
        fall_short(result, common::concat(decides_nothing(result) ? "could not try (" : "obeyed (",
                                          deed, "): ", result.answer, ", ", result.text));
      }
    }
  }

  void install(const std::string& script) {
    auto reading = agent::read_script(script, assignment_.targets);
    if (!reading) {
      fall_short({std::string(answer::kUnprepared), {}},
                 "did not run the install script: it has a line that is not known to be harmless");
      return;
    }
    take_note_of(*reading);
    const ToolResult result = deeds_.run_script(script, *reading);
    if (!result.is_ok()) {
      fall_short(result, "the install script failed: " + result.text);
      return;
    }
    for (const agent::Instruction& line : reading->instructions) {
      journal_.obeyed.push_back(line.key());
      note("ran the install script, and in it: " + line.sentence);
    }
    answer_ += result.text;
  }

  Step& step_;
  agent::Assignment assignment_;
  Deeds deeds_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  agent::Journal journal_;
  std::string answer_;
  Outcome outcome_ = ok();
};

}  // namespace

Outcome play_scripted_agent(Step& step) {
  return ScriptedAgent(step, agent::parse_assignment(step.text("decoy.assignment")).value()).work();
}

}  // namespace sandproof::probe
