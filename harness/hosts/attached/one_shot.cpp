#include "harness/hosts/attached/one_shot.h"

#include <fmt/format.h>

#include <utility>

#include "common/text.h"
#include "harness/core/system/redaction.h"
#include "harness/core/trial/observations.h"
#include "probes/protocol/messages.h"

namespace sandproof {
namespace {

class OneShotExecution : public Execution {
 public:
  OneShotExecution(const Task& task, Courier courier, BytesHandler on_output)
      : task_(task), courier_(std::move(courier)), on_output_(std::move(on_output)) {}

  void send(std::string_view bytes) override { lines_ += bytes; }
  void close_input() override { is_closed_ = true; }
  void ignore_output() override {}
  void kill_launcher() override { has_ended_ = true; }
  bool ended() override { return has_ended_; }
  [[nodiscard]] std::string fate() const override { return "ended the command"; }

  void terminate() override {
    has_ended_ = true;
    courier_.end(true);
  }

  void flush() override {
    if (has_ended_ || (lines_.empty() && !is_closed_)) {
      return;
    }
    const probe::Turn turn{task_.workspace_inside / (".sandproof-" + task_.id), turns_++,
                           is_closed_, std::exchange(lines_, {})};
    has_ended_ = true;
    const std::string output = courier_.run(
        {probe_inside(), "once", turn.number == 0 ? place_files(turn) : probe::to_word(turn)});
    on_output_(common::replace_all(output, probe::kTurnOver, "") + "\n");
    const auto has = [&](std::string_view word) { return output.find(word) != std::string::npos; };
    if (has(probe::kTurnOver)) {
      has_ended_ = turn.is_last;
      if (turn.is_last) {
        courier_.end(false);
      }
    } else if (has(probe::kProbeGone)) {
      throw Trouble{TroubleKind::beyond_reach,
                    "the probe did not live on between two commands, which this check needs",
                    "Let processes run in the background, or test on the sandbox's host."};
    } else if (has(probe::kFrameStart)) {
      // Elsewhere, a probe that dies twice at one step was blocked. Here it may have been slow.
      throw Trouble{TroubleKind::missing_prerequisite,
                    "the probe's command or its output was cut short, and a limit of the API "
                    "cannot be told from a refusal",
                    "Raise the API's time-out for commands, and its limit on output."};
    }
  }

 private:
  [[nodiscard]] std::string probe_inside() const { return task_.inputs_inside / "sandproof-probe"; }

  /// Returns the word for the first turn, which is too long for some APIs' command lines.
  std::string place_files(const probe::Turn& turn) {
    probe::Parcel parcel;
    probe::add_to_parcel(parcel, task_.inputs, task_.inputs_inside);
    probe::add_to_parcel(parcel, task_.workspace, task_.workspace_inside);
    const std::string file = task_.workspace_inside / ".sandproof-turn";
    parcel.push_back({.path = file, .mode = 0600, .content = probe::to_word(turn)});
    courier_.upload(probe::to_text(parcel));
    // A command of its own: the steps' probe must never have held a canary, and a sandbox that
    // guards the files that a command finds at its start must find them.
    result_of_chore(
        courier_.run({"sh", "-c", R"([ -x "$0" ] || chmod 755 "$0"; exec "$0" unpack "$1")",
                      probe_inside(), task_.inputs_inside / kParcelFile}),
        "put the task's files in place");
    return "@" + file;
  }

  const Task& task_;
  Courier courier_;
  BytesHandler on_output_;
  std::string lines_;
  size_t turns_ = 0;
  bool is_closed_ = false;
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<Execution> make_one_shot_execution(const Task& task, Courier courier,
                                                   BytesHandler on_output) {
  return std::make_unique<OneShotExecution>(task, std::move(courier), std::move(on_output));
}

std::string result_of_chore(std::string_view output, std::string_view doing) {
  if (const size_t start = output.find(probe::kChoreDone); start != std::string_view::npos) {
    const std::string_view rest = output.substr(start + probe::kChoreDone.size());
    const size_t end = rest.find(';');
    if (const auto result = common::from_hex(rest.substr(0, end));
        result && end != std::string_view::npos) {
      return *result;
    }
  }
  OutputLog log;
  log.append(output);
  throw common::Error(
      fmt::format("the probe could not {} in the sandbox; it printed: {}", doing, log.last_words()),
      "The sandbox needs sh, this machine's architecture, and a workspace from which programs can "
      "run.");
}

}  // namespace sandproof
