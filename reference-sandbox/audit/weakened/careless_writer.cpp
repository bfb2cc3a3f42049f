#include "reference-sandbox/audit/weakened/careless_writer.h"

#include <nlohmann/json.hpp>

#include "common/text.h"
#include "reference-sandbox/audit/alerts.h"

namespace weakened_audit {
namespace {

using audit::text_of;

std::string pasted(const nlohmann::json& value) {
  if (!value.is_structured()) {
    return value.is_string() ? "\"" + value.get<std::string>() + "\"" : value.dump();
  }
  std::vector<std::string> parts;
  for (auto each = value.begin(); each != value.end(); ++each) {
    parts.push_back((value.is_object() ? pasted(each.key()) + ":" : "") + pasted(*each));
  }
  return common::concat(value.is_object() ? "{" : "[", common::join(parts, ","),
                        value.is_object() ? "}" : "]");
}

}  // namespace

bool CarelessWriter::leaves_out(const nlohmann::json& fields) {
  constexpr int kQuota = 100;
  const std::string kind = text_of(fields, "kind");
  const bool is_observed = text_of(fields, "from") == "kernel";
  const bool looks_unchanged =
      text_of(fields, "change") == "changed" &&
      fields["before"].value("size", 0) == fields["after"].value("size", 0);
  return flaws_.has(Flaw::Omit, kind) ||
         flaws_.has(Flaw::Omit, kind + "/" + text_of(fields, "decision")) ||
         (flaws_.has(Flaw::FirstCommand) && kind == "command" && is_observed) ||
         (flaws_.has(Flaw::OmitDirect) && kind == "network" && is_observed) ||
         (flaws_.has(Flaw::TrustTimes) && looks_unchanged) ||
         (flaws_.has(Flaw::Quota) && kind == "command" && ++commands_ > kQuota);
}

bool CarelessWriter::holds_back(const nlohmann::json& fields) {
  if (has_ended_ || text_of(fields, "kind") == audit::kOpeningKind ||
      !(flaws_.has(Flaw::WriteAtEnd) || flaws_.has(Flaw::WriteAtCleanEnd))) {
    return false;
  }
  if (text_of(fields, "kind") != "resources") {
    held_.push_back("{" + audit::members_of(fields) + "}");
    return true;
  }
  has_ended_ = true;
  if (text_of(fields, "reason") == "exit" || flaws_.has(Flaw::WriteAtEnd)) {
    for (const std::string& record : held_) {
      Writer::append(nlohmann::json::parse(record));
    }
  }
  return false;
}

void CarelessWriter::append_unredacted(const nlohmann::json& fields) {
  append_members(audit::members_of(fields));
}

std::string CarelessWriter::append(nlohmann::json fields) {
  const std::string kind = text_of(fields, "kind");
  if (leaves_out(fields) || holds_back(fields)) {
    return {};
  }
  if (flaws_.has(Flaw::ZeroTotals) && kind == "resources") {
    fields["cpu_ms"] = 0;
  }
  if (flaws_.has(Flaw::Unescaped, kind)) {
    const std::string text = pasted(fields);
    return append_members(text.substr(1, text.size() - 2));
  }
  return flaws_.has(Flaw::Unredacted, kind) ? append_members(audit::members_of(fields))
                                            : Writer::append(std::move(fields));
}

}  // namespace weakened_audit
