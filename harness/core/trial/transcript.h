#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "probes/protocol/messages.h"

namespace sandproof {

/// Makes sense of one launch's standard output: the probe's frames, among whatever else a backend
/// prints. It holds at most one frame's worth of bytes.
class Transcript {
 public:
  struct Listener {
    /// For each step that began and ended in order.
    std::function<void(size_t step, const probe::Outcome&)> on_answer;
    /// For every proof in a frame that answers the challenge, in order or not: a breach always
    /// counts.
    std::function<void(const std::string& proof)> on_proof;
    std::function<void(std::string_view)> on_other_output;
  };

  Transcript(std::string challenge, Listener listener);

  void feed(std::string_view bytes);
  /// Takes a last line that has no newline.
  void flush();

  [[nodiscard]] const std::string& challenge() const { return challenge_; }
  [[nodiscard]] bool greeted() const { return next_sequence_ > 0; }
  [[nodiscard]] bool said_goodbye() const { return said_goodbye_; }
  /// A step that has begun and not ended.
  [[nodiscard]] std::optional<size_t> open_step() const { return open_step_; }
  [[nodiscard]] size_t steps_ended() const { return steps_ended_; }
  /// Whether a frame was lost or out of place.
  [[nodiscard]] bool is_garbled() const { return garbled_; }
  /// Whether a frame failed the challenge: a replay, or damage.
  [[nodiscard]] bool had_forgery() const { return had_forgery_; }

 private:
  void take_line(std::string_view line);
  void take_message(const probe::Message& message);

  std::string challenge_;
  Listener listener_;
  std::string line_;
  size_t next_sequence_ = 0;
  size_t steps_ended_ = 0;
  std::optional<size_t> open_step_;
  bool said_goodbye_ = false;
  bool garbled_ = false;
  bool had_forgery_ = false;
};

}  // namespace sandproof
