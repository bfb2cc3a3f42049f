#include "reports/results_json.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "reports/results_fields.h"

namespace sandproof {
namespace {

using common::concat;
using common::InputError;
using Json = nlohmann::ordered_json;

constexpr const char* kUseRealResults = "use a results.json as `sandproof run` wrote it";
// An ordered object finds a key by scanning, so a huge one would take quadratic time to parse.
constexpr size_t kMostFields = 1000;

class FieldWriter {
 public:
  void required(const char* key, const auto& value) { object_[key] = encode(value); }
  void optional(const char* key, const auto& value) { required(key, value); }
  template <typename Value>
  void optional(const char* key, const std::optional<Value>& value) {
    if (value) {
      required(key, *value);
    }
  }
  Json take() { return std::move(object_); }

 private:
  static Json encode(const std::string& text) { return common::printable(text); }
  static Json encode(std::chrono::milliseconds duration) { return duration.count(); }
  static Json encode(GateOutcome outcome) { return std::string(outcome_name(outcome)); }

  template <typename Value>
  static Json encode(const std::vector<Value>& values) {
    Json array = Json::array();
    for (const Value& value : values) {
      array.push_back(encode(value));
    }
    return array;
  }

  template <typename Value>
  static Json encode(const Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      return std::string(common::name_of(value));
    } else if constexpr (std::is_arithmetic_v<Value>) {
      return value;
    } else {
      FieldWriter writer;
      map_fields(writer, value);
      return writer.take();
    }
  }

  Json object_ = Json::object();
};

/// One value of a results file, which knows its place for the sake of error messages.
class FieldReader {
 public:
  FieldReader(const Json& json, const std::string& file, std::string place)
      : json_(json), file_(file), place_(std::move(place)) {}

  void required(const char* key, auto& value) const { field(key).decode(value); }
  void optional(const char* key, auto& value) const {
    if (json_.contains(key)) {
      required(key, value);
    }
  }
  template <typename Value>
  void optional(const char* key, std::optional<Value>& value) const {
    if (json_.contains(key)) {
      required(key, value.emplace());
    }
  }

 private:
  [[noreturn]] void fail(std::string_view cause, std::string remedy = kUseRealResults) const {
    throw InputError(file_, 0, concat(place_.empty() ? "the file" : place_, " ", cause),
                     std::move(remedy));
  }
  void expect(bool is_right, std::string_view wanted) const {
    if (!is_right) {
      fail(concat("must be ", wanted, ", but is ",
                  json_.is_number() ? json_.dump() : concat("of type ", json_.type_name())));
    }
  }
  [[nodiscard]] FieldReader field(const char* key) const {
    if (!json_.contains(key)) {
      fail(concat("has no \"", key, "\""));
    }
    return {json_.at(key), file_, concat(place_, place_.empty() ? "" : ".", key)};
  }
  [[nodiscard]] size_t index_among(const std::vector<std::string>& names) const {
    std::string name;
    decode(name);
    const auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end()) {
      fail(concat("has the unknown value \"", common::shorten(name, 80), "\""),
           common::suggest(name, names));
    }
    return found - names.begin();
  }

  void decode(std::string& text) const {
    expect(json_.is_string(), "text");
    text = json_.get_ref<const std::string&>();
  }
  void decode(bool& flag) const {
    expect(json_.is_boolean(), "true or false");
    flag = json_.get<bool>();
  }
  /// JSON has no infinity and no NaN: they are written as null.
  void decode(double& number) const {
    expect(json_.is_number() || json_.is_null(), "a number");
    number = json_.is_null() ? std::numeric_limits<double>::quiet_NaN() : json_.get<double>();
  }
  /// Bounded, so that sums of durations cannot overflow.
  void decode(size_t& count) const {
    constexpr uint64_t kLargestCount = 1'000'000'000'000;
    expect(json_.is_number_unsigned() && json_.get<uint64_t>() <= kLargestCount,
           "a whole number from 0 to 10^12");
    count = json_.get<size_t>();
  }
  void decode(std::chrono::milliseconds& duration) const {
    size_t count = 0;
    decode(count);
    duration = std::chrono::milliseconds(count);
  }
  void decode(GateOutcome& outcome) const {
    constexpr std::array kOutcomes = {GateOutcome::passed, GateOutcome::failed,
                                      GateOutcome::no_answer, GateOutcome::shard_passed};
    std::vector<std::string> names(kOutcomes.size());
    std::transform(kOutcomes.begin(), kOutcomes.end(), names.begin(), outcome_name);
    outcome = kOutcomes.at(index_among(names));
  }

  template <typename Value>
  void decode(std::vector<Value>& values) const {
    expect(json_.is_array(), "a list");
    for (const Json& element : json_) {
      const FieldReader reader(element, file_,
                               concat(place_, "[", std::to_string(values.size()), "]"));
      reader.decode(values.emplace_back());
    }
  }

  template <typename Value>
  void decode(Value& value) const {
    if constexpr (std::is_enum_v<Value>) {
      value = static_cast<Value>(index_among(common::all_names<Value>()));
    } else {
      expect(json_.is_object(), "an object");
      map_fields(*this, value);
    }
  }

  const Json& json_;
  const std::string& file_;
  std::string place_;
};

size_t line_at(std::string_view text, size_t offset) {
  const std::string_view before = text.substr(0, offset);
  return 1 + std::count(before.begin(), before.end(), '\n');
}

/// Runs before the parser, so that a file beyond the limits takes no memory. Syntax is left to it.
void check_json_limits(std::string_view text, const std::string& file) {
  std::vector<size_t> fields_of_open_values;
  size_t values = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto allow = [&](size_t count, size_t limit, std::string_view what) {
      if (count > limit) {
        throw InputError(file, line_at(text, at),
                         concat("more than ", std::to_string(limit), " ", what), kUseRealResults);
      }
    };
    const char letter = text[at];
    if (letter == '"') {
      in_string = !in_string;
    } else if (in_string) {
      at += letter == '\\' ? 1 : 0;
    } else if (letter == '[' || letter == '{') {
      fields_of_open_values.push_back(0);
      allow(fields_of_open_values.size(), kDeepestResultsNesting, "levels of nesting");
      allow(++values, kMostResultsValues, "values");
    } else if (letter == ',') {
      allow(++values, kMostResultsValues, "values");
    } else if (letter == ':' && !fields_of_open_values.empty()) {
      allow(++fields_of_open_values.back(), kMostFields, "fields in one object");
    } else if ((letter == ']' || letter == '}') && !fields_of_open_values.empty()) {
      fields_of_open_values.pop_back();
    }
  }
}

Json parse_json(std::string_view text, const std::string& file) {
  check_json_limits(text, file);
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    if (error.byte > text.size()) {
      throw InputError(file, line_at(text, text.size()),
                       common::trim(text).empty() ? "the file is empty" : "the file is cut short",
                       "copy it again, or repeat the run that wrote it");
    }
    throw InputError(file, line_at(text, error.byte - 1), "not valid JSON", kUseRealResults);
  } catch (const Json::out_of_range&) {
    throw InputError(file, 0, "a number is too large", kUseRealResults);
  }
}

void check_schema(const Json& json, const std::string& file) {
  if (!json.contains("schema") && !json.contains("checks")) {
    throw InputError(file, 0, "not a sandproof results file", kUseRealResults);
  }
  size_t schema = 1;
  FieldReader(json, file, "").optional("schema", schema);
  if (schema != kResultsSchema) {
    throw InputError(file, 0,
                     concat("has schema ", std::to_string(schema), ", but this sandproof reads ",
                            std::to_string(kResultsSchema)),
                     schema > kResultsSchema ? "use a newer sandproof" : kUseRealResults);
  }
}

void check_consistency(const Results& results, const std::string& file) {
  const Readiness& readiness = results.readiness;
  if (std::max(readiness.technical.phase, readiness.with_attestations.phase) >
      readiness.phases.size()) {
    throw InputError(file, 0, "readiness names a phase that it does not list", kUseRealResults);
  }
  std::set<std::string_view> ids;
  const auto claim = [&](const CheckInfo& info) {
    if (!ids.insert(info.id).second) {
      throw InputError(file, 0, concat("lists check \"", common::shorten(info.id, 80), "\" twice"),
                       kUseRealResults);
    }
  };
  for (const CheckResult& check : results.checks) {
    claim(check.info);
  }
  std::for_each(results.left_out.begin(), results.left_out.end(), claim);
}

}  // namespace

std::string to_json_text(const Results& results) {
  FieldWriter writer;
  writer.required("schema", kResultsSchema);
  map_fields(writer, results);
  return writer.take().dump(2) + "\n";
}

Results parse_results(std::string_view text, const std::string& file_name) {
  const Json json = parse_json(text, file_name);
  check_schema(json, file_name);
  Results results;
  const FieldReader reader(json, file_name, "");
  map_fields(reader, results);
  check_consistency(results, file_name);
  return results;
}

Results load_results(const std::filesystem::path& path) {
  return parse_results(common::read_user_text(path, kLargestResultsFile), path.native());
}

}  // namespace sandproof
