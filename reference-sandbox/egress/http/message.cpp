#include "reference-sandbox/egress/http/message.h"

#include <algorithm>

#include "common/text.h"

namespace egress {

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  const auto lower = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  };
  return std::ranges::equal(left, right, {}, lower, lower);
}

void Fields::remove(std::string_view name) {
  std::erase_if(fields_,
                [name](const Field& field) { return equal_ignoring_case(field.name, name); });
}

size_t Fields::count(std::string_view name) const {
  return std::ranges::count_if(
      fields_, [name](const Field& field) { return equal_ignoring_case(field.name, name); });
}

std::string_view Fields::value(std::string_view name) const {
  for (const Field& field : fields_) {
    if (equal_ignoring_case(field.name, name)) {
      return field.value;
    }
  }
  return {};
}

std::vector<std::string> Fields::items(std::string_view name) const {
  std::vector<std::string> items;
  for (const Field& field : fields_) {
    if (equal_ignoring_case(field.name, name)) {
      for (const std::string& item : common::split(field.value, ',')) {
        items.push_back(common::lowercase(common::trim(item)));
      }
    }
  }
  return items;
}

}  // namespace egress
