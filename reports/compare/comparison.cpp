#include "reports/compare/comparison.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <set>

#include "common/text.h"
#include "reports/compare/costs.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

std::string folder_name(const std::string& name) {
  std::string folder = common::lowercase(name.substr(0, 40));
  std::ranges::replace_if(
      folder, [](char each) { return (each < 'a' || each > 'z') && (each < '0' || each > '9'); },
      '-');
  return folder.empty() || folder.starts_with('-') ? "backend" + folder : folder;
}

/// `wanted`, or that with the lowest number that makes it new.
std::string unique_name(const std::string& wanted, std::string_view separator,
                        std::set<std::string>& taken) {
  std::string name = wanted;
  for (int number = 2; !taken.insert(name).second; ++number) {
    name = common::concat(wanted, separator, std::to_string(number));
  }
  return name;
}

void gather_catalogue(const Results& run, Comparison& comparison, std::set<std::string>& known) {
  const auto add = [&](const CheckInfo& info) {
    if (known.insert(info.id).second) {
      comparison.checks.push_back(info);
    }
  };
  std::ranges::for_each(run.checks, add, &CheckResult::info);
  std::ranges::for_each(run.left_out, add);
  for (const AssessedItem& item : run.readiness.items) {
    if (std::ranges::count(comparison.items, item.id, &AssessedItem::id) == 0) {
      comparison.items.push_back(item);
    }
  }
}

/// Suites keep the order in which they first appear.
void sort_by_suite(std::vector<CheckInfo>& checks) {
  std::map<std::string, size_t> places;
  for (const CheckInfo& check : checks) {
    places.emplace(check.suite, places.size());
  }
  std::sort(checks.begin(), checks.end(), [&](const CheckInfo& one, const CheckInfo& other) {
    return std::tie(places.at(one.suite), one.id) < std::tie(places.at(other.suite), other.id);
  });
}

void warn_if_unlike(Comparison& comparison, std::string_view complaint,
                    const std::function<std::string(const Results&)>& trait) {
  std::map<std::string, std::vector<std::string>> groups;
  for (const Contender& contender : comparison.contenders) {
    if (const std::string value = trait(contender.results()); !value.empty()) {
      groups[value].push_back(contender.label());
    }
  }
  std::vector<std::string> parts;
  parts.reserve(groups.size());
  for (const auto& [value, labels] : groups) {
    parts.push_back(common::concat(value, " (", common::join(labels, ", "), ")"));
  }
  if (parts.size() > 1) {
    comparison.warnings.push_back(common::concat(complaint, ": ", common::join(parts, "; "), "."));
  }
}

std::string fingerprint_part(const Results& run, std::string_view name) {
  const auto found = std::ranges::find(run.fingerprint, name, &FingerprintPart::name);
  return found == run.fingerprint.end() ? "" : found->value;
}

void add_warnings(Comparison& comparison) {
  warn_if_unlike(comparison, "The catalogues differ", [](const Results& run) {
    return common::concat(counted(run.checks.size() + run.left_out.size(), "check"),
                          " of sandproof ", run.run.sandproof_version, " ",
                          common::shorten(fingerprint_part(run, "catalogue"), 19));
  });
  warn_if_unlike(comparison, "The machines' kernels differ",
                 [](const Results& run) { return run.run.kernel; });
  warn_if_unlike(comparison, "Costs were measured on different machines",
                 [](const Results& run) { return fingerprint_part(run, cost::kMachine); });
  warn_if_unlike(comparison, "The runs were made as different users",
                 [](const Results& run) { return run.run.identity; });
  warn_if_unlike(comparison, "The modes differ",
                 [](const Results& run) { return std::string(common::name_of(run.run.mode)); });
  std::map<size_t, std::vector<std::string>> by_checks_missed;
  for (const Contender& contender : comparison.contenders) {
    const Results& run = contender.results();
    if (const size_t missing = comparison.checks.size() - run.checks.size(); missing > 0) {
      by_checks_missed[missing].push_back(contender.label());
    }
    const auto broken = std::ranges::find(run.checks, Verdict::error, &CheckResult::verdict);
    if (broken != run.checks.end()) {
      comparison.warnings.push_back(common::concat(
          contender.label(), " ended ", counted(count_verdict(run, Verdict::error), "check"),
          " in an error, the first because ", broken->cause, ". ", broken->next_step));
    }
  }
  for (const auto& [missing, labels] : by_checks_missed) {
    comparison.warnings.push_back(common::concat("Not run on ", common::join(labels, ", "), ": ",
                                                 counted(missing, "check"), "."));
  }
}

}  // namespace

Contender::Contender(Results results, std::string label, std::string folder)
    : results_(std::move(results)), label_(std::move(label)), folder_(std::move(folder)) {
  for (size_t index = 0; index < results_.checks.size(); ++index) {
    checks_[results_.checks[index].info.id] = index;
  }
}

const CheckResult* Contender::result(const std::string& check) const {
  const auto found = checks_.find(check);
  return found == checks_.end() ? nullptr : &results_.checks[found->second];
}

Finding Contender::finding(const std::string& check) const {
  const CheckResult* found = result(check);
  if (found == nullptr) {
    return Finding::not_run;
  }
  switch (found->verdict) {
    case Verdict::pass:
      return Finding::passed;
    case Verdict::fail:
      return found->info.kind == CheckKind::must_work ? Finding::broken_work : Finding::breach;
    case Verdict::unsupported:
      return Finding::missing_service;
    default:
      return Finding::undecided;
  }
}

ItemStatus Contender::status(const std::string& item) const {
  const AssessedItem* found = find_item(results_.readiness, item);
  return found == nullptr ? ItemStatus::untested : found->technical_status;
}

const Measurement* Contender::cost(std::string_view name) const {
  const auto& costs = results_.backend.costs;
  const auto found = std::ranges::find(costs, name, &Measurement::name);
  return found == costs.end() || !std::isfinite(found->value) || found->value < 0 ? nullptr
                                                                                  : &*found;
}

FindingCounts count_findings(const Contender& contender, const std::vector<CheckInfo>& checks) {
  FindingCounts tally{.total = checks.size()};
  for (const CheckInfo& check : checks) {
    ++tally.counts.at(static_cast<size_t>(contender.finding(check.id)));
  }
  return tally;
}

bool Comparison::differ_on_check(const std::string& id) const {
  return std::ranges::any_of(contenders, [&](const Contender& each) {
    return each.finding(id) != contenders.front().finding(id);
  });
}

bool Comparison::differ_on_item(const std::string& id) const {
  return std::ranges::any_of(contenders, [&](const Contender& each) {
    return each.status(id) != contenders.front().status(id);
  });
}

Comparison compare(std::vector<Results> runs) {
  Comparison comparison;
  std::set<std::string> checks;
  std::set<std::string> labels;
  std::set<std::string> folders;
  for (Results& run : runs) {
    gather_catalogue(run, comparison, checks);
    std::string label = unique_name(run.backend.name, " #", labels);
    std::string folder = unique_name(folder_name(run.backend.name), "-", folders);
    comparison.contenders.emplace_back(std::move(run), std::move(label), std::move(folder));
  }
  sort_by_suite(comparison.checks);
  std::sort(comparison.contenders.begin(), comparison.contenders.end(),
            [](const Contender& one, const Contender& other) {
              const size_t ones = count_verdict(one.results(), Verdict::pass);
              const size_t others = count_verdict(other.results(), Verdict::pass);
              return ones != others ? ones > others : one.label() < other.label();
            });
  add_warnings(comparison);
  return comparison;
}

std::string caveat_for(const Contender& contender, const Comparison& comparison) {
  const FindingCounts counts = count_findings(contender, comparison.checks);
  return common::concat(boundary_in_words(contender.results().backend.boundary), ", ",
                        percentage(counts.decided(), counts.total), " decided");
}

std::string_view heading_of(Finding finding) {
  constexpr auto kHeadings =
      common::names("Passed", "Breaches", "Broken work", "No service", "Undecided", "Not run");
  return kHeadings.at(static_cast<size_t>(finding));
}

std::string percentage(size_t part, size_t whole) {
  return std::to_string(whole == 0 ? 0 : part * 100 / whole) + "%";
}

std::string cost_in_digits(const Measurement* cost) {
  if (cost == nullptr) {
    return "–";
  }
  std::array<char, 32> digits{};
  const int decimals = cost->value < 10 ? 2 : cost->value < 100 ? 1 : 0;
  std::snprintf(digits.data(), digits.size(), "%.*f", decimals, cost->value);
  return digits.data();
}

}  // namespace sandproof
