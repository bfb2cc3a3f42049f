#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/system/stream.h"

namespace sandproof {

/// The probe's standard streams, for a shell tool that gives no input and returns output only at
/// the end: a script, and FIFOs beside it. They lie in the workspace, which every agent shows its
/// commands, and are gone before the probe's first step.
class ProbeChannel {
 public:
  struct Listener {
    /// The probe has spoken, and waits for its first step.
    std::function<void()> on_start;
    BytesHandler on_output;
    std::function<void()> on_end;
  };

  /// `argv` begins with the probe's path.
  ProbeChannel(EventLoop& loop, const std::filesystem::path& workspace,
               const std::vector<std::string>& argv, Listener listener);
  ProbeChannel(const ProbeChannel&) = delete;
  ProbeChannel& operator=(const ProbeChannel&) = delete;
  ~ProbeChannel() { remove(); }

  [[nodiscard]] std::filesystem::path script() const { return directory_ / "run"; }
  /// Takes in what the loop has not come to yet.
  void catch_up() { read_life(); }
  [[nodiscard]] bool has_started() const { return has_spoken_; }
  /// Whether the script is at work.
  [[nodiscard]] bool is_running() const { return is_launched_ && life_watch_; }

  void send(std::string_view bytes);
  void close_input();
  void ignore_output() { output_watch_.reset(); }
  void remove();

 private:
  [[nodiscard]] common::UniqueFd make_fifo(const char* name, int flags) const;
  void pass_input_on();
  void read_life();
  /// False if nothing was there.
  bool read_output();
  void end();

  std::filesystem::path directory_;
  Listener listener_;
  std::optional<Stream> input_;
  /// What the script prints after the probe.
  std::optional<Stream> echo_;
  common::UniqueFd output_;
  /// Only the script holds it open, so its end is the probe's, whatever that left behind.
  common::UniqueFd life_;
  EventLoop::Watch output_watch_;
  EventLoop::Watch life_watch_;
  std::string unsent_;
  std::string printed_;
  bool is_launched_ = false;
  bool is_briefed_ = false;
  bool has_spoken_ = false;
  bool is_closing_ = false;
};

}  // namespace sandproof
