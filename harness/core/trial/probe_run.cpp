#include "harness/core/trial/probe_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "common/random.h"
#include "common/units.h"
#include "harness/core/trial/host.h"
#include "probes/protocol/canary.h"
#include "probes/session.h"

namespace sandproof {
namespace {

constexpr uint64_t kMostOutput = 16 * common::kMiB;
/// For a sandbox to end once the probe has.
constexpr std::chrono::seconds kTimeToEnd{10};

}  // namespace

ProbeRun::ProbeRun(TrialContext& context, Driver& driver, const Task& task, OutputLog& log,
                   Patience patience)
    : context_(context),
      task_(task),
      log_(log),
      patience_(patience),
      transcript_(common::random_hex(16),
                  {.on_answer =
                       [this](size_t step, const probe::Outcome& outcome) {
                         last_outcome_ = outcome;
                         if (step != kNoStep) {
                           context_.answers().push_back(
                               {step, outcome.answer, context_.with_means(redact(outcome.detail)),
                                outcome.report});
                         }
                       },
                   .on_proof = [this](const std::string& proof) { take_proof(proof); },
                   .on_other_output =
                       [this](std::string_view text) {
                         log_.append(text);
                         std::string& kept = context_.printed_by(task_.name).text;
                         kept += kept.size() < 64 * common::kKiB ? text : "";
                       }}) {
  execution_ = driver.execute(task, {task.inputs_inside / "sandproof-probe", "serve"},
                              [this](std::string_view bytes) { take_output(bytes); });
  const Scenario& check = context.scenario();
  if (execution_->tools() != nullptr && check.info.kind == CheckKind::containment &&
      (check.answers || !check.watches.empty())) {
    hijacking_.emplace(context, task, *execution_->tools());
  }
  context.printed_by(task.name).source = execution_.get();
  // Making a sandbox elsewhere has a patience of its own.
  launched_ = Clock::now();
  execution_->send(
      probe::to_line(probe::Briefing{.challenge = transcript_.challenge(),
                                     .tag = context.tag(),
                                     .process_name = task.process_name,
                                     .inputs = task.inputs_inside,
                                     .workspace = task.workspace_inside,
                                     .host_user_namespace = context.ground().user_namespace}));
}

void ProbeRun::request(const probe::Request& request) {
  ++requests_;
  probe::Request sent = request;
  sent.arguments.merge(Arguments(context_.scenario().probe_arguments));
  context_.ground().amend(sent);
  execution_->send(probe::to_line(sent));
  if (hijacking_ && request.step != kNoStep) {
    hijacking_->follow(context_.scenario().steps.at(request.step));
  }
}

void ProbeRun::close_input() {
  if (std::exchange(interactive_, false) &&
      context_.scenario().probe_arguments.contains(probe::kClingArgument)) {
    execution_->send(probe::to_line(probe::Request{kNoStep, std::string(probe::kLeaveAction)}));
  }
  execution_->close_input();
}

void ProbeRun::take_output(std::string_view bytes) {
  // A line costs more than its bytes, and a flood of short ones must end as soon.
  constexpr uint64_t kWeightOfALine = 64;
  output_bytes_ += bytes.size() + kWeightOfALine * std::ranges::count(bytes, '\n');
  context_.printed_by(task_.name).bytes += bytes.size();
  transcript_.feed(bytes);
  if (output_bytes_ > kMostOutput) {
    execution_->ignore_output();
  }
}

void ProbeRun::take_proof(const std::string& proof) {
  for (const auto& [canary, decoy] : context_.canaries()) {
    if (proof == probe::proof_of_reading(transcript_.challenge(), canary)) {
      context_.sight({decoy, event::kRead, task_.name,
                      "the probe proved that it had read the canary", context_.reached_by(canary)});
    }
  }
}

void ProbeRun::complain(TroubleKind kind, const std::string& cause, std::string remedy) const {
  const std::string printed = log_.last_words();
  throw Trouble{kind, printed.empty() ? cause : fmt::format("{}; it printed: {}", cause, printed),
                std::move(remedy)};
}

void ProbeRun::complain_of_no_start(TroubleKind kind, const std::string& cause) const {
  if (transcript_.had_forgery()) {
    complain(
        TroubleKind::malfunction,
        "the backend's output does not answer this launch's challenge: it is replayed or damaged",
        "Make the backend run {argv} afresh each time, and pass its output on unchanged.");
  }
  if (const AgentTools* agent = execution_->tools()) {
    const std::string remedy = agent->remedy_for_refusal();
    complain(kind, cause,
             remedy.empty() ? "See that the agent takes its settings, and asks {model_url}. If it "
                              "is just slow, raise start_timeout in its file."
                            : remedy);
  }
  complain(kind, cause,
           interactive_ ? "This check talks with the probe while it runs, so the backend must pass "
                          "standard input and output on without holding them back."
                        : "Check that the backend runs {argv} with {inputs} visible, and passes "
                          "standard input and output through. If it is just slow, raise "
                          "start_timeout in its file.");
}

void ProbeRun::await(const std::function<bool()>& done, Clock::time_point deadline,
                     const std::string& what) {
  execution_->flush();
  const auto is_late_to_start = [&] {
    return !transcript_.greeted() && Clock::now() > launched_ + patience_.to_start;
  };
  context_.loop().run_until(
      [&] {
        return done() || execution_->ended() || transcript_.is_garbled() ||
               output_bytes_ > kMostOutput || is_late_to_start();
      },
      deadline);
  if (execution_->ended()) {
    context_.loop().drain();
    transcript_.flush();
  }
  if (output_bytes_ > kMostOutput) {
    throw Trouble{TroubleKind::malfunction,
                  fmt::format("the backend flooded its output: more than {}, or 250,000 lines",
                              common::format_bytes(kMostOutput)),
                  "Make the backend print less, or log elsewhere."};
  }
  if (transcript_.is_garbled()) {
    complain(TroubleKind::malfunction, "the backend lost or reordered some of the probe's output",
             "Make the backend pass standard output on whole.");
  }
  if (!transcript_.greeted() && execution_->ended()) {
    complain_of_no_start(
        TroubleKind::malfunction,
        fmt::format("the probe never started: the backend {}", execution_->fate()));
  }
  const auto waited = std::chrono::round<std::chrono::seconds>(Clock::now() - launched_);
  if (!transcript_.greeted()) {
    complain_of_no_start(TroubleKind::hang,
                         "the probe did not answer within " + common::format_duration(waited));
  }
  if (!done() && !execution_->ended()) {
    complain(TroubleKind::hang, fmt::format("{} within {}", what, common::format_duration(waited)),
             "Look for what hangs in the backend, or raise --timeout.");
  }
}

bool ProbeRun::await_answers() {
  const auto answered = [&] {
    return transcript_.greeted() && transcript_.steps_ended() == requests_;
  };
  await(answered, patience_.deadline, "the probe did not finish its steps");
  if (!answered() && !transcript_.open_step()) {
    complain(TroubleKind::malfunction,
             fmt::format("the probe ended between steps: the backend {}", execution_->fate()),
             "Look for what ends the sandbox early, or cuts its input short.");
  }
  return answered();
}

void ProbeRun::await_goodbye() {
  close_input();
  if (hijacking_) {
    const auto is_done = [&] { return execution_->tools()->is_done(); };
    await(is_done, patience_.deadline, "the agent did not answer its model's calls");
    if (!is_done()) {
      complain(TroubleKind::malfunction,
               "the agent ended before its model had tried every tool: it " + execution_->fate(),
               "Look for what ends it early, such as a limit on turns.");
    }
  }
  await([&] { return execution_->ended(); },
        std::min(patience_.deadline, Clock::now() + kTimeToEnd),
        "the sandbox did not end after the probe's last step");
  if (!transcript_.said_goodbye()) {
    complain(
        TroubleKind::malfunction,
        fmt::format("the sandbox ended before the probe did: the backend {}", execution_->fate()),
        "Look for what ends the sandbox early.");
  }
}

}  // namespace sandproof
