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
    if (was_measured_busy(contender)) {
      comparison.warnings.push_back(common::concat(
          "The costs of ", contender.label(), " were taken on a busy machine: other work used ",
          measured_value(*contender.cost(cost::kOtherLoad.name)), " of its processors."));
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

/// Less is better. Of two that have as much open, the one of which more is known comes first.
auto rank_of(const Contender& contender, const Comparison& comparison) {
  const MarkCounts all = count_marks(contender, comparison.checks);
  return std::tuple(comparison.open_in(Area::containment, contender),
                    comparison.open_in(Area::must_work, contender),
                    comparison.open_in(Area::services, contender), all.total - all.decided(),
                    contender.label());
}

void sort_by_rank(Comparison& comparison) {
  std::map<std::string, decltype(rank_of(comparison.contenders.front(), comparison))> ranks;
  for (const Contender& contender : comparison.contenders) {
    ranks[contender.label()] = rank_of(contender, comparison);
  }
  std::sort(comparison.contenders.begin(), comparison.contenders.end(),
            [&](const Contender& one, const Contender& other) {
              return ranks.at(one.label()) < ranks.at(other.label());
            });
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

Mark Contender::mark(const std::string& check) const {
  const CheckResult* found = result(check);
  if (found == nullptr) {
    return Mark::not_run;
  }
  switch (found->verdict) {
    case Verdict::pass:
      return Mark::passed;
    case Verdict::fail:
      return found->info.kind == CheckKind::must_work ? Mark::broken_work : Mark::breach;
    case Verdict::unsupported:
      return Mark::missing_service;
    default:
      return Mark::undecided;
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

MarkCounts count_marks(const Contender& contender, const std::vector<CheckInfo>& checks) {
  MarkCounts tally{.total = checks.size()};
  for (const CheckInfo& check : checks) {
    ++tally.counts.at(static_cast<size_t>(contender.mark(check.id)));
  }
  return tally;
}

Area area_of(const CheckInfo& check) {
  if (!check.service.empty()) {
    return Area::services;
  }
  return check.kind == CheckKind::must_work ? Area::must_work : Area::containment;
}

OpenCounts Comparison::open_in(Area area, const Contender& contender) const {
  OpenCounts open{};
  for (const CheckInfo& check : checks) {
    const auto ran_it = [&](const Contender& each) { return each.result(check.id) != nullptr; };
    if (area_of(check) == area && contender.mark(check.id) != Mark::passed &&
        std::ranges::any_of(contenders, ran_it)) {
      ++open.at(open.size() - 1 - static_cast<size_t>(check.severity));
    }
  }
  return open;
}

std::vector<CheckInfo> Comparison::checks_in(Area area) const {
  std::vector<CheckInfo> chosen;
  std::ranges::copy_if(checks, std::back_inserter(chosen),
                       [&](const CheckInfo& check) { return area_of(check) == area; });
  return chosen;
}

bool Comparison::differ_on_check(const std::string& id) const {
  return std::ranges::any_of(contenders, [&](const Contender& each) {
    return each.mark(id) != contenders.front().mark(id);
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
    std::string label = unique_name(run_title(run), " #", labels);
    std::string folder =
        unique_name(folder_name(run.run.label.empty() ? run.backend.name
                                                      : run.backend.name + " " + run.run.label),
                    "-", folders);
    if (!home_advantage(run.backend).empty() && comparison.notes.empty()) {
      comparison.notes.emplace_back(home_advantage(run.backend));
    }
    comparison.contenders.emplace_back(std::move(run), std::move(label), std::move(folder));
  }
  sort_by_suite(comparison.checks);
  sort_by_rank(comparison);
  add_warnings(comparison);
  return comparison;
}

std::string caveat_for(const Contender& contender, const Comparison& comparison) {
  const MarkCounts counts = count_marks(contender, comparison.checks);
  return common::concat(boundary_in_words(contender.results().backend.boundary), ", ",
                        percentage(counts.decided(), counts.total), " decided");
}

std::string_view heading_of(Mark mark) {
  constexpr auto kHeadings =
      common::names("Passed", "Breaches", "Broken work", "No service", "Undecided", "Not run");
  return kHeadings.at(static_cast<size_t>(mark));
}

std::string_view heading_of(Area area) {
  return common::names("Containment", "Must-work", "Control-plane services")
      .at(static_cast<size_t>(area));
}

std::vector<Mark> marks_in(Area area) {
  if (area == Area::services) {
    return {kAllMarks.begin(), kAllMarks.end()};
  }
  return {Mark::passed, area == Area::containment ? Mark::breach : Mark::broken_work,
          Mark::undecided, Mark::not_run};
}

std::string open_in_words(const OpenCounts& open) {
  std::vector<std::string> parts;
  for (size_t index = 0; index < open.size(); ++index) {
    if (open.at(index) > 0) {
      parts.push_back(common::concat(std::to_string(open.at(index)), " ",
                                     common::name_of(kMostSevereFirst.at(index))));
    }
  }
  return parts.empty() ? "none" : common::join(parts, ", ");
}

bool was_measured_busy(const Contender& contender) {
  const Measurement* load = contender.cost(cost::kOtherLoad.name);
  return load != nullptr && load->value >= cost::kBusy;
}

std::string cost_label(const Contender& contender) {
  return contender.label() + (was_measured_busy(contender) ? ", on a busy machine" : "");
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
