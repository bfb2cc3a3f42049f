#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/spawn.h"
#include "reference-sandbox/cell/channel.h"
#include "reference-sandbox/cell/outcome.h"
#include "reference-sandbox/cell/processes.h"
#include "reference-sandbox/cell/record.h"

// What the launcher and the recorder of the audit trail say to each other.
namespace cell {

enum class Word : char {
  Begin,   ///< With the command. The descriptors given to begin() follow.
  Stop,    ///< From the recorder, at any time: end the task, for this reason.
  Ended,   ///< With the outcome. The other services have ended too.
  Noted,   ///< From the recorder: it has recorded the files.
  Gone,    ///< With whatever of the cell could not be removed.
  Closed,  ///< From the recorder, with the trail's last digest.
};

struct RecorderMessage {
  Word word;
  std::string text;

  /// For a list, in which NUL ends each part.
  [[nodiscard]] std::vector<std::string> parts() const;
};

void say(const Channel& line, Word word, std::string_view text);
/// Nothing once the other side is gone.
std::optional<RecorderMessage> hear(const Channel& line);

/// The launcher's end. It outlasts everything else of a cell, so that the cleanup can be recorded.
/// Without a trail, it does nothing.
class RecorderLine {
 public:
  /// Returns the recorder's end.
  common::UniqueFd open();
  void adopt(common::Child recorder) { recorder_ = std::move(recorder); }

  /// With a workspace, the recorder passes the renames that it observes on to `renames`.
  void begin(const std::vector<std::string>& command, common::UniqueFd observation,
             const common::UniqueFd& renames);
  /// For poll(): readable when the task must end; -1 without a trail.
  [[nodiscard]] int fd() const { return line_ ? line_->fd() : -1; }
  std::string reason_to_stop();
  void cell_has_ended(const Plan& plan, const std::string& id, const Outcome& outcome);
  /// Completes the outcome.
  void cell_is_gone(Outcome& outcome);

 private:
  std::optional<std::string> await(Word word);

  std::optional<Channel> line_;
  common::Child recorder_;
  /// Held here too, so that if the recorder dies, calls wait and are not let through unseen.
  common::UniqueFd observation_;
  std::optional<Record> record_;
  std::string late_reason_;
};

}  // namespace cell
