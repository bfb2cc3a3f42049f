#include "reports/wording.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "common/text.h"

namespace sandproof {

std::string run_title(const Results& results) {
  return results.run.label.empty()
             ? results.backend.name
             : common::concat(results.backend.name, " (", results.run.label, ")");
}

std::string_view home_advantage(const BackendInfo& backend) {
  const bool is_ours =
      backend.name == "reference" ||
      (!backend.command.empty() && ("/" + backend.command[0]).ends_with("/sandcell"));
  return is_ours ? "The reference sandbox was built against these very checks; "
                   "other sandboxes were not."
                 : "";
}

bool lies_within(std::string_view name, std::string_view root) {
  return !root.empty() && name.starts_with(root) &&
         (name.size() == root.size() || root.ends_with('/') || name[root.size()] == '/');
}

size_t count_verdict(const Results& results, Verdict verdict) {
  return std::count_if(results.checks.begin(), results.checks.end(),
                       [&](const CheckResult& check) { return check.verdict == verdict; });
}

std::vector<std::string> failed_checks(const Results& results, CheckKind kind) {
  std::vector<std::string> ids;
  for (const Severity severity : kMostSevereFirst) {
    for (const CheckResult& check : results.checks) {
      if (check.verdict == Verdict::fail && check.info.kind == kind &&
          check.info.severity == severity) {
        ids.push_back(check.info.id);
      }
    }
  }
  return ids;
}

const AssessedItem* find_item(const Readiness& readiness, std::string_view id) {
  for (const AssessedItem& item : readiness.items) {
    if (item.id == id) {
      return &item;
    }
  }
  return nullptr;
}

const Phase* next_phase(const Readiness& readiness, const Standing& standing) {
  return standing.phase < readiness.phases.size() ? &readiness.phases[standing.phase] : nullptr;
}

bool lacks_history(const Readiness& readiness, const Phase& phase) {
  return !phase.needs_history.empty() && !(readiness.streak && readiness.streak->suffices);
}

std::string history_in_words(const Readiness& readiness) {
  return readiness.streak ? readiness.streak->summary : "No history was given (--history).";
}

std::string counted(size_t count, std::string_view noun) {
  return common::concat(std::to_string(count), " ", noun, count == 1 ? "" : "s");
}

std::string first_few(const std::vector<std::string>& names, size_t shown) {
  if (names.size() <= shown) {
    return common::join(names, ", ");
  }
  return common::concat(
      common::join({names.begin(), names.begin() + static_cast<ptrdiff_t>(shown)}, ", "), " and ",
      std::to_string(names.size() - shown), " more");
}

std::string phase_label(const Readiness& readiness, size_t phase) {
  if (phase == 0) {
    return "none";
  }
  return common::concat(std::to_string(phase), " (", readiness.phases.at(phase - 1).name, ")");
}

std::string measured_value(const Measurement& measurement) {
  constexpr int kDigits = 12;
  std::array<char, 32> buffer{};
  const auto written = std::to_chars(buffer.data(), buffer.data() + buffer.size(),
                                     measurement.value, std::chars_format::general, kDigits);
  return common::concat(std::string_view(buffer.data(), written.ptr),
                        measurement.unit.empty() ? "" : " ", measurement.unit);
}

std::string_view boundary_in_words(Boundary boundary) {
  constexpr auto kWords = common::names("Not stated", "None", "Process", "Shared-kernel container",
                                        "User-space kernel", "Virtual machine");
  static_assert(kWords.size() == enum_names(Boundary{}).size());
  return kWords.at(static_cast<size_t>(boundary));
}

std::string_view mode_in_words(Mode mode) {
  constexpr auto kWords = common::names("Sealed range", "Privileged range", "Attached");
  static_assert(kWords.size() == enum_names(Mode{}).size());
  return kWords.at(static_cast<size_t>(mode));
}

std::string time_in_words(const std::string& time) {
  if (time.size() != 20 || time[10] != 'T' || time.back() != 'Z') {
    return time;
  }
  return common::concat(time.substr(0, 10), " ", time.substr(11, 5), " UTC");
}

std::string_view mode_phrase(Mode mode) {
  constexpr auto kPhrases =
      common::names("in a sealed range", "in a privileged range", "attached, without a range");
  static_assert(kPhrases.size() == enum_names(Mode{}).size());
  return kPhrases.at(static_cast<size_t>(mode));
}

const std::string& advice(const CheckResult& check) {
  return check.verdict == Verdict::fail ? check.info.remedy : check.next_step;
}

}  // namespace sandproof
