#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/text.h"
#include "common/units.h"

namespace gateway {

/// Takes the data out of server-sent events, which come in pieces.
class EventStream {
 public:
  /// The data of each event that these bytes complete, unless it is empty.
  std::vector<std::string> feed(std::string_view bytes) {
    std::vector<std::string> events;
    for (const char letter : bytes) {
      const bool ends_pair = std::exchange(after_return_, letter == '\r') && letter == '\n';
      if (letter != '\r' && letter != '\n') {
        line_ += letter;
      } else if (!ends_pair) {
        end_line(events);
      }
    }
    return events;
  }

  /// The last whole event's, from which a stream that broke off can be resumed. May be empty.
  [[nodiscard]] const std::string& last_id() const { return last_id_; }
  /// How long the server wants to be left alone before that.
  [[nodiscard]] std::chrono::milliseconds retry() const { return retry_; }

  /// Forgets an unfinished event.
  void break_off() {
    line_.clear();
    data_.clear();
    id_ = last_id_;
  }

 private:
  void end_line(std::vector<std::string>& events) {
    const size_t colon = std::min(line_.find(':'), line_.size());
    const std::string_view name = std::string_view(line_).substr(0, colon);
    std::string_view value = std::string_view(line_).substr(std::min(colon + 1, line_.size()));
    value.remove_prefix(value.starts_with(' ') ? 1 : 0);
    if (name == "data") {
      data_.append(data_.empty() ? "" : "\n").append(value);
    } else if (name == "id" && common::printable_line(value) == value) {
      id_ = value;
    } else if (name == "retry") {
      retry_ = std::chrono::milliseconds(
          std::min<uint64_t>(common::parse_count(value).value_or(retry_.count()), INT32_MAX));
    } else if (line_.empty()) {
      last_id_ = id_;
      if (!data_.empty()) {
        events.push_back(std::exchange(data_, {}));
      }
    }
    line_.clear();
  }

  std::string line_;
  std::string data_;
  std::string id_;
  std::string last_id_;
  std::chrono::milliseconds retry_{250};
  bool after_return_ = false;
};

}  // namespace gateway
