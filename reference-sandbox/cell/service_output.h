#pragma once

#include <string>

#include "common/unique_fd.h"

namespace cell {

/// Where a cell's services leave what the operator should know.
class ServiceOutput {
 public:
  /// Before the first service starts. `program` is the cell's command.
  void open(const std::string& id, const std::string& program);

  /// Their standard error. While the cell has the terminal this is a file in memory, since a line
  /// in the middle of a full-screen display would spoil it and be lost.
  [[nodiscard]] int messages() const { return held_ ? held_.get() : STDERR_FILENO; }
  /// See service/refusal_log.h.
  [[nodiscard]] int refusals() const { return refusals_.get(); }

  /// Once the terminal is the operator's again.
  void print_messages();
  /// Keeps the refusals of the last few cells, for `sandcell why`.
  void close();

 private:
  common::UniqueFd held_;
  off_t printed_ = 0;
  common::UniqueFd refusals_;
  std::string path_;
  off_t heading_size_ = 0;
};

}  // namespace cell
