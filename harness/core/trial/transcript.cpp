#include "harness/core/trial/transcript.h"

#include <utility>

#include "common/text.h"

namespace sandproof {

Transcript::Transcript(std::string challenge, Listener listener)
    : challenge_(std::move(challenge)), listener_(std::move(listener)) {}

void Transcript::feed(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t end = bytes.find('\n');
    line_ += bytes.substr(0, end);
    bytes.remove_prefix(end == std::string_view::npos ? bytes.size() : end + 1);
    if (end != std::string_view::npos || line_.size() > probe::kLongestFrame) {
      flush();
    }
  }
}

void Transcript::flush() { take_line(std::exchange(line_, {})); }

void Transcript::take_line(std::string_view line) {
  if (const auto message = probe::parse_frame(line, challenge_)) {
    take_message(*message);
  } else if (line.find(probe::kFrameStart) != std::string_view::npos) {
    had_forgery_ = true;
  } else if (!common::trim(line).empty()) {
    listener_.on_other_output(common::concat(line, "\n"));
  }
}

void Transcript::take_message(const probe::Message& message) {
  using enum probe::MessageKind;
  for (const std::string& proof : message.outcome.proofs) {
    listener_.on_proof(proof);
  }
  if (message.sequence < next_sequence_) {
    return;  // A backend that logs its output may show it twice.
  }
  const bool in_place = message.sequence == next_sequence_ && !said_goodbye_ &&
                        (message.kind == hello) == (message.sequence == 0) &&
                        (message.kind == end ? open_step_ == message.step : !open_step_);
  garbled_ = garbled_ || !in_place;
  if (garbled_) {
    return;
  }
  ++next_sequence_;
  open_step_ = message.kind == begin ? std::optional(message.step) : std::nullopt;
  said_goodbye_ = message.kind == bye;
  if (message.kind == end) {
    ++steps_ended_;
    listener_.on_answer(message.step, message.outcome);
  }
}

}  // namespace sandproof
