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
}

TrailState TrailSummary::state() const {
  if (!found.intact()) {
    return TrailState::Altered;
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
      : state() == TrailState::Unfinished
          ? common::concat(count,
                           " records verify, but the end is missing: its writer was killed, ",
                           "or the file was cut short")
          : common::concat(count, " records, head ", found.chain.head);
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
  return common::join(lines, "\n") + "\n";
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
