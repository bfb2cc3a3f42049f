#include "reference-sandbox/policy/schema.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

namespace policy {
namespace {

constexpr size_t kMostSchemaPatterns = 256;
constexpr size_t kDeepestValidation = 256;
/// A step is a keyword, an item, or 64 bytes of text.
constexpr size_t kMostValidationSteps = 2'000'000;

/// Thrown past "not" and "anyOf", which would otherwise turn a doubt into a pass.
struct Uncheckable {
  std::string what;
};

bool has_type(const Json& value, const Json& type) {
  if (type.is_array()) {
    return std::ranges::any_of(type, [&](const Json& each) { return has_type(value, each); });
  }
  const auto& name = type.get_ref<const std::string&>();
  if (name == "integer") {
    return value.is_number() && std::trunc(exact_number(value)) == exact_number(value);
  }
  return name == value.type_name();
}

bool number_fits(std::string_view keyword, const Json& bound, const Json& value) {
  const long double number = exact_number(value);
  if (keyword == "multipleOf") {
    // Decimal fractions are not exact in binary.
    const long double quotient = number / exact_number(bound);
    const bool is_exact = value.is_number_integer() && bound.is_number_integer();
    return is_exact ? std::fmod(number, exact_number(bound)) == 0
                    : std::abs(quotient - std::round(quotient)) <= std::abs(quotient) * 1e-15L;
  }
  return (keyword != "minimum" || number >= exact_number(bound)) &&
         (keyword != "maximum" || number <= exact_number(bound)) &&
         (keyword != "exclusiveMinimum" || number > exact_number(bound)) &&
         (keyword != "exclusiveMaximum" || number < exact_number(bound));
}

/// One value against one schema. A keyword of the wrong type throws a Json::exception.
class Validation {
 public:
  Validation(const Json& root, const Schema::Patterns& patterns)
      : root_(root), patterns_(patterns) {}

  bool fits(const Json& schema, const Json& value) {
    spend(1);
    if (schema.is_boolean()) {
      return schema.get<bool>();
    }
    if (++depth_ > kDeepestValidation) {
      throw Uncheckable{"references that go round in a circle"};
    }
    const auto& keywords = schema.get_ref<const Json::object_t&>();
    const auto broken = std::ranges::find_if_not(keywords, [&](const auto& keyword) {
      spend(1);
      keyword_.clear();
      path_.clear();
      return holds(keyword.first, keyword.second, schema, value);
    });
    --depth_;
    if (broken != keywords.end() && keyword_.empty()) {
      keyword_ = broken->first;
    }
    return broken == keywords.end();
  }

  [[nodiscard]] std::string fault() const {
    return common::concat("arguments", common::shorten(path_, 200), " fails \"",
                          keyword_.empty() ? "false" : keyword_, "\" in the tool's input schema");
  }

 private:
  void spend(size_t steps) {
    steps_ += steps;
    if (steps_ > kMostValidationSteps) {
      throw Uncheckable{"more work in it than a call is given"};
    }
  }

  /// For a branch whose failure is not the fault to report.
  bool tries(const Json& schema, const Json& value) {
    const bool result = fits(schema, value);
    keyword_.clear();
    path_.clear();
    return result;
  }

  bool part_fits(const Json& schema, const Json& part, const std::string& name) {
    const bool result = fits(schema, part);
    if (!result) {
      path_.insert(0, "/" + name);
    }
    return result;
  }

  bool finds(const std::string& pattern, const std::string& text) {
    const auto compiled = patterns_.find(pattern);
    size_t left = kMostValidationSteps - steps_;
    const auto found =
        compiled != patterns_.end() ? compiled->second.occurs_in(text, left) : std::nullopt;
    if (!found) {
      throw Uncheckable{"a pattern that is malformed, or takes too much work"};
    }
    steps_ = kMostValidationSteps - left;
    return *found;
  }

  [[nodiscard]] const Json& referred_to(const std::string& reference) const {
    if (reference != "#" && !reference.starts_with("#/")) {
      throw Uncheckable{"a reference that is not a pointer into itself"};
    }
    return root_.at(Json::json_pointer(reference.substr(1)));
  }

  bool holds(std::string_view keyword, const Json& operand, const Json& schema, const Json& value) {
    if (keyword == "type") {
      return has_type(value, operand);
    }
    if (keyword == "const" || keyword == "enum") {
      spend(operand.size());
      return keyword == "const"
                 ? operand == value
                 : std::ranges::count(operand.get_ref<const Json::array_t&>(), value) > 0;
    }
    if (keyword == "allOf") {
      return std::ranges::all_of(operand.get_ref<const Json::array_t&>(),
                                 [&](const Json& each) { return fits(each, value); });
    }
    if (keyword == "anyOf" || keyword == "oneOf") {
      const auto& branches = operand.get_ref<const Json::array_t&>();
      const auto passes = [&](const Json& each) { return tries(each, value); };
      return keyword == "anyOf" ? std::ranges::any_of(branches, passes)
                                : std::ranges::count_if(branches, passes) == 1;
    }
    if (keyword == "not") {
      return !tries(operand, value);
    }
    if (keyword == "if") {
      const Json& branch = member(schema, tries(operand, value) ? "then" : "else");
      return branch.is_null() || fits(branch, value);
    }
    if (keyword == "$ref") {
      return fits(referred_to(operand.get_ref<const std::string&>()), value);
    }
    if (keyword.starts_with("unevaluated") || keyword == "$dynamicRef" ||
        keyword == "$recursiveRef" || (keyword == "$id" && &schema != &root_)) {
      throw Uncheckable{"\"" + common::shorten(keyword, 24) + "\""};
    }
    if (value.is_object()) {
      return object_fits(keyword, operand, schema, value);
    }
    if (value.is_array()) {
      return array_fits(keyword, operand, schema, value);
    }
    if (value.is_string()) {
      return text_fits(keyword, operand, value.get_ref<const std::string&>());
    }
    return !value.is_number() || number_fits(keyword, operand, value);
  }

  bool text_fits(std::string_view keyword, const Json& operand, const std::string& text) {
    if (keyword == "minLength" || keyword == "maxLength") {
      spend(text.size() / 64);
      const auto length = static_cast<long double>(
          std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0U) != 0x80; }));
      return keyword == "minLength" ? length >= exact_number(operand)
                                    : length <= exact_number(operand);
    }
    return keyword != "pattern" || finds(operand.get_ref<const std::string&>(), text);
  }

  bool items_fit(const Json& schemas, size_t first, const Json& items) {
    const size_t end = schemas.is_array() ? std::min(schemas.size(), items.size()) : items.size();
    for (size_t index = first; index < end; ++index) {
      if (!part_fits(schemas.is_array() ? schemas[index] : schemas, items[index],
                     std::to_string(index))) {
        return false;
      }
    }
    return true;
  }

  bool array_fits(std::string_view keyword, const Json& operand, const Json& schema,
                  const Json& items) {
    if (keyword == "items" || keyword == "prefixItems") {
      return items_fit(operand, operand.is_array() ? 0 : member(schema, "prefixItems").size(),
                       items);
    }
    if (keyword == "additionalItems") {
      const Json& leading = member(schema, "items");
      return !leading.is_array() || items_fit(operand, leading.size(), items);
    }
    if (keyword == "contains") {
      const auto count =
          std::ranges::count_if(items, [&](const Json& each) { return tries(operand, each); });
      return count >= schema.value("minContains", int64_t{1}) &&
             count <= schema.value("maxContains", INT64_MAX);
    }
    if (keyword == "uniqueItems" && operand.get<bool>()) {
      spend(items.size() * 16);
      return std::set<Json>(items.begin(), items.end()).size() == items.size();
    }
    const auto size = static_cast<long double>(items.size());
    return (keyword != "minItems" || size >= exact_number(operand)) &&
           (keyword != "maxItems" || size <= exact_number(operand));
  }

  bool has_all(const Json& object, const Json& names) {
    return std::ranges::all_of(names.get_ref<const Json::array_t&>(), [&](const Json& name) {
      spend(1);
      const auto& text = name.get_ref<const std::string&>();
      path_ = object.contains(text) ? "" : "/" + text;
      return path_.empty();
    });
  }

  bool is_declared(const Json& schema, const std::string& name) {
    const Json& patterns = member(schema, "patternProperties");
    return member(schema, "properties").contains(name) ||
           (!patterns.is_null() &&
            std::ranges::any_of(patterns.get_ref<const Json::object_t&>(),
                                [&](const auto& each) { return finds(each.first, name); }));
  }

  bool object_fits(std::string_view keyword, const Json& operand, const Json& schema,
                   const Json& object) {
    const auto each_of = [this](const Json& members, const auto& test) {
      spend(members.size());
      return std::ranges::all_of(members.get_ref<const Json::object_t&>(),
                                 [&](const auto& each) { return test(each.first, each.second); });
    };
    if (keyword == "properties") {
      return each_of(operand, [&](const std::string& name, const Json& own) {
        return !object.contains(name) || part_fits(own, object.at(name), name);
      });
    }
    if (keyword == "patternProperties") {
      return each_of(operand, [&](const std::string& pattern, const Json& own) {
        return each_of(object, [&](const std::string& name, const Json& part) {
          return !finds(pattern, name) || part_fits(own, part, name);
        });
      });
    }
    if (keyword == "additionalProperties" || keyword == "propertyNames") {
      return each_of(object, [&](const std::string& name, const Json& part) {
        return keyword == "propertyNames"
                   ? tries(operand, Json(name))
                   : is_declared(schema, name) || part_fits(operand, part, name);
      });
    }
    if (keyword == "dependencies" || keyword == "dependentRequired" ||
        keyword == "dependentSchemas") {
      return each_of(operand, [&](const std::string& name, const Json& needs) {
        return !object.contains(name) ||
               (needs.is_array() ? has_all(object, needs) : fits(needs, object));
      });
    }
    const auto size = static_cast<long double>(object.size());
    return (keyword != "required" || has_all(object, operand)) &&
           (keyword != "minProperties" || size >= exact_number(operand)) &&
           (keyword != "maxProperties" || size <= exact_number(operand));
  }

  const Json& root_;
  const Schema::Patterns& patterns_;
  size_t steps_ = 0;
  size_t depth_ = 0;
  std::string keyword_;
  std::string path_;
};

}  // namespace

Schema::Schema(SharedJson schema) : root_(std::move(schema)) { prepare(*root_); }

void Schema::prepare(const Json& part) {
  const auto compile = [this](const std::string& pattern) {
    if (patterns_.size() < kMostSchemaPatterns && !patterns_.contains(pattern)) {
      patterns_.emplace(pattern, pattern);
    }
  };
  if (!part.is_structured()) {
    return;
  }
  if (member(part, "pattern").is_string()) {
    compile(text_member(part, "pattern"));
  }
  for (const auto& each : member(part, "patternProperties").items()) {
    compile(each.key());
  }
  for (const Json& inner : part) {
    prepare(inner);
  }
}

std::optional<std::string> Schema::find_fault(const Json& value) const {
  constexpr std::string_view kCannot = "the arguments cannot be checked: the tool's input schema ";
  try {
    Validation validation(*root_, patterns_);
    return validation.fits(*root_, value) ? std::nullopt : std::optional(validation.fault());
  } catch (const Uncheckable& obstacle) {
    return common::concat(kCannot, "has ", obstacle.what);
  } catch (const Json::exception&) {
    return common::concat(kCannot, "is malformed");
  }
}

}  // namespace policy
