#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace egress {

bool equal_ignoring_case(std::string_view left, std::string_view right);

struct Field {
  std::string name;
  std::string value;
};

/// Header fields in their order. Names are compared without regard to case.
class Fields {
 public:
  void add(std::string_view name, std::string_view value) {
    fields_.push_back({std::string(name), std::string(value)});
  }
  void remove(std::string_view name);
  [[nodiscard]] size_t count(std::string_view name) const;
  /// The first field's value; empty if there is none.
  [[nodiscard]] std::string_view value(std::string_view name) const;
  /// The comma-separated items of all fields of that name, in lower case.
  [[nodiscard]] std::vector<std::string> items(std::string_view name) const;

  [[nodiscard]] auto begin() const { return fields_.begin(); }
  [[nodiscard]] auto end() const { return fields_.end(); }
  auto begin() { return fields_.begin(); }
  auto end() { return fields_.end(); }

 private:
  std::vector<Field> fields_;
};

/// A request or a response, as far as it has been parsed.
struct Message {
  std::string method;
  std::string target;
  int status = 0;
  std::string status_text;
  bool is_http_1_0 = false;
  Fields headers;
  Fields trailers;
  std::optional<uint64_t> content_length;
  bool chunked = false;
  bool keep_alive = false;
  /// Without the chunks' framing. The reader may empty it between calls to the parser.
  std::string body;
};

}  // namespace egress
