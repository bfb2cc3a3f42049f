#include "reference-sandbox/policy/json.h"

#include <nlohmann/json.hpp>
#include <vector>

namespace policy {
namespace {

/// The library's own builder keeps the last of two equal keys, and has no limits.
class StrictBuilder {
 public:
  StrictBuilder(Json& root, size_t most_values) : next_(&root), room_(most_values) {}

  bool null() { return put(nullptr); }
  bool boolean(bool value) { return put(value); }
  bool number_integer(int64_t value) { return put(value); }
  bool number_unsigned(uint64_t value) { return put(value); }
  bool number_float(double value, const std::string& /*text*/) { return put(value); }
  bool string(std::string& value) { return put(std::move(value)); }
  static bool binary(Json::binary_t& /*value*/) { return false; }
  bool start_object(size_t /*size*/) { return open(Json::object()); }
  bool start_array(size_t /*size*/) { return open(Json::array()); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(std::string& name) {
    const auto [entry, is_new] = open_.back()->emplace(std::move(name), nullptr);
    if (!is_new) {
      throw BadJson("an object has the same key twice");
    }
    next_ = &*entry;
    return true;
  }

  static bool parse_error(size_t /*at*/, const std::string& /*token*/,
                          const Json::exception& /*error*/) {
    return false;
  }

 private:
  bool put(Json value) {
    if (room_-- == 0) {
      throw BadJson("it has too many values");
    }
    if (!open_.empty() && open_.back()->is_array()) {
      next_ = &open_.back()->emplace_back();
    }
    *next_ = std::move(value);
    return true;
  }

  bool open(Json container) {
    if (open_.size() == kDeepestJson) {
      throw BadJson("it is nested more than " + std::to_string(kDeepestJson) + " levels deep");
    }
    put(std::move(container));
    open_.push_back(next_);
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  Json* next_;
  size_t room_;
  std::vector<Json*> open_;
};

}  // namespace

SharedJson share(Json value) { return std::make_shared<const Json>(std::move(value)); }

Json parse_strictly(std::string_view text, size_t most_values) {
  Json root;
  StrictBuilder builder(root, most_values);
  // The library would take a NUL for the end of the text.
  if (text.find('\0') != std::string_view::npos || !Json::sax_parse(text, &builder)) {
    throw BadJson("it is not JSON in UTF-8");
  }
  return root;
}

std::string canonical(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

const Json& member(const Json& object, std::string_view key) {
  static const Json nothing;
  const auto found = object.find(key);
  return found == object.end() ? nothing : *found;
}

std::string text_member(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

long double exact_number(const Json& number) { return number.get<long double>(); }

}  // namespace policy
