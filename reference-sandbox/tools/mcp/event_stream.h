#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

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

 private:
  void end_line(std::vector<std::string>& events) {
    if (line_.starts_with("data:")) {
      data_.append(data_.empty() ? "" : "\n").append(line_, line_.starts_with("data: ") ? 6 : 5);
    } else if (line_.empty() && !data_.empty()) {
      events.push_back(std::exchange(data_, {}));
    }
    line_.clear();
  }

  std::string line_;
  std::string data_;
  bool after_return_ = false;
};

}  // namespace gateway
