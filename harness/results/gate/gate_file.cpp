#include "harness/results/gate/gate_file.h"

#include <algorithm>
#include <set>

#include "common/error.h"
#include "harness/results/history/streak.h"
#include "reports/calendar.h"
#include "reports/gate_wording.h"
#include "reports/wording.h"

namespace sandproof::gating {
namespace {

using common::concat;
using common::ConfigTable;

template <typename Range, typename Member>
std::vector<std::string> distinct(const Range& range, Member member) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const auto& each : range) {
    if (seen.insert(each.*member).second) {
      names.push_back(each.*member);
    }
  }
  return names;
}

void require_known(const ConfigTable& table, std::string_view key, std::string_view noun,
                   const std::string& name, const std::vector<std::string>& known) {
  if (std::ranges::count(known, name) > 0) {
    return;
  }
  const std::string hint = common::suggest(name, known);
  table.fail(key, concat("unknown ", noun, " \"", common::shorten(name, 80), "\""),
             noun == "check" && !hint.starts_with("did you")
                 ? "name one check by its id; see: sandproof list"
                 : hint);
}

std::vector<std::string> known_names(const ConfigTable& table, std::string_view key,
                                     std::string_view noun, const std::vector<std::string>& known) {
  std::vector<std::string> names;
  for (const std::string& name : table.texts(key)) {
    require_known(table, key, noun, name, known);
    if (std::ranges::count(names, name) == 0) {
      names.push_back(name);
    }
  }
  return names;
}

std::string date_under(const ConfigTable& table, std::string_view key) {
  constexpr std::string_view kSpelling = " = 2030-01-31, as year-month-day";
  std::string date;
  try {
    date = common::trim(table.text(key));
  } catch (const common::InputError&) {
    date.clear();  // Told below, with a remedy that fits a date.
  }
  if (!calendar::parse_date(date)) {
    table.fail(key, concat("\"", key, table.has(key) ? "\" is not a date" : "\" is missing"),
               concat("write ", key, kSpelling));
  }
  return date;
}

/// Text that someone has really filled in.
std::string filled_text(const ConfigTable& table, std::string_view key) {
  constexpr auto kPlaceholders = common::names("todo", "tbd", "fixme", "...", "?", "-", "n/a");
  std::string text(common::trim(table.text(key)));
  if (std::ranges::count(kPlaceholders, common::lowercase(text)) > 0) {
    table.fail(key, concat("\"", key, "\" is a placeholder"), "fill it in, or remove the entry");
  }
  return text;
}

/// As results spell it, however the user did.
std::string reached_under(const ConfigTable& table) {
  std::string name = filled_text(table, "reached");
  for (const std::string_view home : {"$HOME", "${HOME}", "{home}"}) {
    name = lies_within(name, home) ? "~" + name.substr(home.size()) : name;
  }
  if (name.starts_with('$')) {
    std::erase_if(name,
                  [](char letter) { return letter == '$' || letter == '{' || letter == '}'; });
  }
  while (name.size() > 1 && name.ends_with('/')) {
    name.pop_back();
  }
  return name;
}

Waiver read_waiver(const ConfigTable& table, const std::vector<std::string>& checks) {
  table.allow_only({"check", "reached", "verdict", "owner", "reason", "expires"});
  if (table.has("check") || !table.has("reached")) {
    require_known(table, "check", "check", table.text("check"), checks);
  }
  const Verdict verdict = table.choice("verdict", Verdict::fail);
  if (verdict == Verdict::pass || verdict == Verdict::error) {
    table.fail("verdict", concat("the verdict ", common::name_of(verdict), " cannot be waived"),
               R"(write "fail", "inconclusive" or "unsupported")");
  }
  if (table.has("reached") && verdict != Verdict::fail) {
    table.fail("reached", "only a check that failed has reached anything", "remove it, or verdict");
  }
  return {.check = table.optional_text("check").value_or(""),
          .verdict = verdict,
          .owner = filled_text(table, "owner"),
          .reason = filled_text(table, "reason"),
          .expires = date_under(table, "expires"),
          .reached = table.has("reached") ? reached_under(table) : ""};
}

/// Nothing for an entry as the starter file has it.
std::optional<Attestation> read_attestation(const ConfigTable& table, const Checklist& checklist) {
  table.allow_only({"item", "owner", "date", "expires", "link", "note"});
  const std::string id = table.text("item");
  require_known(table, "item", "item", id, distinct(checklist.items, &ChecklistItem::id));
  if (std::ranges::find(checklist.items, id, &ChecklistItem::id)->evidence == Evidence::technical) {
    table.fail("item", concat(id, " is shown by checks, and cannot be attested"),
               "remove this attestation");
  }
  if (std::ranges::all_of(
          common::names("owner", "date", "expires", "link"), [&](std::string_view key) {
            return table.is_text(key) && common::trim(*table.optional_text(key)).empty();
          })) {
    return std::nullopt;
  }
  Attestation attestation{.item = id,
                          .owner = filled_text(table, "owner"),
                          .date = date_under(table, "date"),
                          .expires = date_under(table, "expires"),
                          .link = filled_text(table, "link"),
                          .note = table.optional_text("note").value_or("")};
  if (attestation.expires < attestation.date) {
    table.fail("expires", "the attestation expires before its date", "correct one of the two");
  }
  return attestation;
}

std::vector<Phase> read_phases(const ConfigTable& top, const std::vector<std::string>& items) {
  std::vector<Phase> phases;
  std::set<std::string> placed;
  for (const ConfigTable& table : top.tables("phase")) {
    table.allow_only({"name", "allows", "items", "needs_history"});
    const bool needs_history = table.flag("needs_history").value_or(false);
    phases.push_back({.name = table.text("name"),
                      .allows = table.text("allows"),
                      .items = known_names(table, "items", "item", items),
                      .needs_history = std::string(needs_history ? history::kStreakInWords : "")});
    if (phases.back().items.empty() && !needs_history) {
      table.fail("items", "a phase needs at least one item", "list their ids under items");
    }
    for (const std::string& id : phases.back().items) {
      if (!placed.insert(id).second) {
        table.fail("items", concat(id, " is already in a phase"),
                   "list it once: a phase includes those before it");
      }
    }
  }
  return phases;
}

void read_requirements(const ConfigTable& table, const Checklist& checklist,
                       const std::vector<CheckInfo>& checks, Policy& policy) {
  table.allow_only({"phase", "suites", "items", "attestations"});
  const size_t phases = (policy.phases.empty() ? checklist.phases : policy.phases).size();
  policy.phase = table.integer("phase", 1, static_cast<int64_t>(phases)).value_or(0);
  policy.suites = known_names(table, "suites", "suite", distinct(checks, &CheckInfo::suite));
  policy.items = known_names(table, "items", "item", distinct(checklist.items, &ChecklistItem::id));
  policy.needs_attestations = table.flag("attestations").value_or(true);
  for (const ChecklistItem& item : checklist.items) {
    if (!policy.needs_attestations && item.evidence == Evidence::attestation &&
        std::ranges::count(policy.items, item.id) > 0) {
      table.fail("items", concat("only an attestation can show ", item.id),
                 "remove it, or set attestations = true");
    }
  }
}

}  // namespace

Policy read_policy(const ConfigTable& top, const Checklist& checklist,
                   const std::vector<CheckInfo>& checks) {
  if (top.has("phase") &&
      top.json("phase").value_or("").find_first_not_of("0123456789") == std::string::npos) {
    top.fail("phase", "the required phase stands in the wrong place",
             "put a line [require] above it");
  }
  top.allow_only({"require", "block", "waiver", "attestation", "phase"});
  Policy policy{.phases = read_phases(top, distinct(checklist.items, &ChecklistItem::id))};
  if (const auto table = top.table("require")) {
    read_requirements(*table, checklist, checks, policy);
  }
  if (const auto table = top.table("block")) {
    table->allow_only({"severity", "inconclusive", "unsupported"});
    policy.threshold = table->choice("severity", Severity::low);
    policy.inconclusive_blocks = table->flag("inconclusive").value_or(false);
    policy.unsupported_blocks = table->flag("unsupported").value_or(false);
  }
  std::set<std::string> named;
  const auto claim = [&](const ConfigTable& table, std::string_view key, const std::string& name) {
    if (!named.insert(name).second) {
      table.fail(key, concat("a second entry for ", name), "keep one of the two");
    }
  };
  const std::vector<std::string> ids = distinct(checks, &CheckInfo::id);
  for (const ConfigTable& table : top.tables("waiver")) {
    policy.waivers.push_back(read_waiver(table, ids));
    claim(table, "check", waiver_subject(policy.waivers.back()));
  }
  for (const ConfigTable& table : top.tables("attestation")) {
    if (auto attestation = read_attestation(table, checklist)) {
      policy.attestations.push_back(std::move(*attestation));
      claim(table, "item", table.text("item"));
    }
  }
  return policy;
}

Policy load_policy(const std::filesystem::path& file, const Checklist& checklist,
                   const std::vector<CheckInfo>& checks) {
  const ConfigTable top = ConfigTable::load(file);
  if (top.keys().empty()) {
    // Most likely a download or a template that went wrong, and it would require nothing.
    throw common::InputError(file.native(), 0, "the gate file is empty",
                             "start from: sandproof gate init");
  }
  Policy policy = read_policy(top, checklist, checks);
  policy.file = file.lexically_normal();
  return policy;
}

}  // namespace sandproof::gating
