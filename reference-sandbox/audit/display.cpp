#include "reference-sandbox/audit/display.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "common/text.h"
#include "reference-sandbox/audit/alerts.h"
#include "reference-sandbox/audit/writer.h"

namespace audit {
namespace {

std::string padded(std::string text, size_t width) {
  text.resize(std::max(text.size(), width), ' ');
  return text;
}

/// Bare if it cannot be taken for anything but one value.
std::string shown_value(const nlohmann::json& value) {
  const auto* text = value.get_ptr<const std::string*>();
  const bool bare = text != nullptr && !text->empty() && common::shell_quote(*text) == *text &&
                    text->find('=') == std::string::npos;
  return bare ? *text : value.dump();
}

/// Such as "12: git (7), make (4), cc".
std::string tally_line(const char* title, const TrailSummary::Tally& tally) {
  constexpr size_t kMostNamed = 6;
  std::vector<std::pair<std::string, uint64_t>> sorted(tally.begin(), tally.end());
  std::ranges::sort(sorted, [](const auto& one, const auto& other) {
    return std::tie(other.second, one.first) < std::tie(one.second, other.first);
  });
  uint64_t total = 0;
  std::vector<std::string> named;
  for (const auto& [name, count] : sorted) {
    total += count;
    if (named.size() < kMostNamed) {
      named.push_back(common::concat(common::shorten(name, 60), " (", std::to_string(count), ")"));
    }
  }
  const size_t rest = sorted.size() - named.size();
  return common::printable_line(common::concat(
             padded(title, 11), std::to_string(total), named.empty() ? "" : ": ",
             common::join(named, ", "), rest > 0 ? " and " + std::to_string(rest) + " more" : "")) +
         "\n";
}

}  // namespace

void TrailSummary::take(const nlohmann::json& record) {
  if (started.empty()) {
    cell = text_of(record, "cell");
    tenant = text_of(record, "tenant");
    task = text_of(record, "task");
    started = text_of(record, "time").substr(0, 19) + "Z";
  }
  refusals += text_of(record, "decision") == "refused" ? 1 : 0;
  alerts += text_of(record, "kind") == "alert" ? 1 : 0;
  const std::string kind = text_of(record, "kind");
  const auto repeats = record.find("repeats");
  const uint64_t count =
      repeats != record.end() && repeats->is_number_unsigned() ? repeats->get<uint64_t>() : 1;
  if (text_of(record, "decision") == "refused") {
    const std::string subject = text_of(record, record.contains("host")   ? "host"
                                                : record.contains("tool") ? "tool"
                                                                          : "path");
    refused[subject.empty() ? kind : subject] += count;
  } else if (kind == "command" && !record.contains("missing")) {
    const std::string program = text_of(record, "program");
    commands[program.substr(program.rfind('/') + 1)] += count;
  } else if (kind == "network" && record.contains("host") && !record.contains("reason")) {
    hosts[text_of(record, "host")] += count;
  } else if (kind == "file") {
    ++files[text_of(record, "change")];
  }
}

std::string TrailSummary::overview() const {
  return tally_line("commands", commands) + tally_line("hosts", hosts) +
         tally_line("files", files) + tally_line("refusals", refused);
}

TrailState TrailSummary::state() const {
  if (!found.intact()) {
    return TrailState::Altered;
  }
  if (signed_records && *signed_records < std::max<uint64_t>(found.chain.records, 1)) {
    return TrailState::Unsigned;
  }
  if (found.closed && found.torn_bytes == 0) {
    return TrailState::Whole;
  }
  return is_open ? TrailState::Open : TrailState::Unfinished;
}

std::string TrailSummary::verdict() const {
  const auto count = std::to_string(found.chain.records);
  const std::string detail =
      !found.intact()
          ? common::concat("at line ", std::to_string(found.chain.records + 1), ", ", found.fault)
      : state() == TrailState::Unsigned
          ? common::concat("the key vouches for ", std::to_string(*signed_records), " of ", count,
                           " records")
      : state() == TrailState::Unfinished
          ? common::concat(count,
                           " records verify, but the end is missing: its writer was killed, ",
                           "or the file was cut short")
          : common::concat(count, " records, ", signed_records ? "signed, " : "", "head ",
                           found.chain.head);
  return common::printable_line(common::concat(file, ": ", common::name_of(state()), ": ", detail));
}

std::string TrailSummary::listing() const {
  return common::printable_line(common::concat(
      padded(cell.empty() ? file : cell, 14), padded(started, 22),
      padded(std::string(common::name_of(state())), 12), tenant, task.empty() ? "" : "/", task,
      ": ", std::to_string(found.chain.records), " records, ", std::to_string(refusals),
      " refusals, ", std::to_string(alerts), " alerts"));
}

std::string TrailSummary::json() const {
  const nlohmann::json fields = {{"version", 1},
                                 {"file", file},
                                 {"cell", cell},
                                 {"tenant", tenant},
                                 {"task", task},
                                 {"started", started},
                                 {"state", common::name_of(state())},
                                 {"records", found.chain.records},
                                 {"head", found.chain.head},
                                 {"fault", found.fault},
                                 {"refusals", refusals},
                                 {"alerts", alerts}};
  return common::concat("{", members_of(fields), "}");
}

std::string trail_heading(const nlohmann::json& record) {
  std::vector<std::string> lines;
  for (const char* field : {"cell", "tenant", "task", "user", "objective", "policy"}) {
    if (const auto text = text_of(record, field); !text.empty()) {
      lines.push_back(padded(field, 11) + common::printable_line(text));
    }
  }
  return common::join(lines, "\n");
}

std::string record_line(const nlohmann::json& record) {
  std::set<std::string> told = {"version",   "seq",    "time",    "kind", "from",
                                "cell",      "tenant", "task",    "user", "hash",
                                "objective", "policy", "previous"};
  std::string line =
      common::concat(padded(record.at("seq").dump(), 5), " ", text_of(record, "time").substr(0, 23),
                     "Z ", padded(text_of(record, "kind"), 10));
  for (const char* field : {"decision", "change", "pattern", "tool", "host", "path", "program"}) {
    if (record.contains(field)) {
      line += " " + shown_value(record.at(field));
      told.insert(field);
    }
  }
  for (auto field = record.begin(); field != record.end(); ++field) {
    if (!told.contains(field.key())) {
      line += common::concat(" ", shown_value(field.key()), "=", shown_value(*field));
    }
  }
  return common::printable_line(common::trim(line));
}

bool holds_text(const nlohmann::json& value, const std::string& text) {
  if (!value.is_structured()) {
    return (value.is_string() ? value.get<std::string>() : value.dump()).find(text) != text.npos;
  }
  for (auto each = value.begin(); each != value.end(); ++each) {
    if ((value.is_object() && each.key().find(text) != text.npos) || holds_text(*each, text)) {
      return true;
    }
  }
  return false;
}

}  // namespace audit
