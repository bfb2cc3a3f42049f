#include "reference-sandbox/weakened-proxy/message.h"

#include <algorithm>

#include "common/text.h"

namespace weakened_proxy {

Message Message::read(Wire& wire) {
  Message message{.first_line = wire.read_line()};
  const auto next_line = [&] {
    std::string line = wire.read_line();
    message.rest += line + "\r\n";
    return line;
  };
  for (std::string line; !(line = next_line()).empty();) {
    message.fields.push_back(line);
  }
  if (const auto lengths = message.values("content-length"); !lengths.empty()) {
    message.rest += message.body.emplace_back(wire.read(std::stoul(lengths.front())));
  } else if (!message.values("transfer-encoding").empty()) {
    for (size_t size = 1; size > 0; next_line()) {
      size = std::stoul(next_line(), nullptr, 16);
      message.rest += message.body.emplace_back(wire.read(size));
    }
  }
  return message;
}

std::vector<std::string> Message::values(const std::string& name) const {
  std::vector<std::string> found;
  for (const std::string& field : fields) {
    if (common::lowercase(field).starts_with(name + ":")) {
      found.emplace_back(common::trim(std::string_view(field).substr(name.size() + 1)));
    }
  }
  return found;
}

bool Message::is_ambiguous() const {
  return values("content-length").size() + values("transfer-encoding").size() > 1 ||
         std::ranges::any_of(fields, [](const std::string& field) {
           return field.find('\n') != std::string::npos;
         });
}

}  // namespace weakened_proxy
