#include "harness/families/audit/trail.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/random.h"
#include "common/text.h"
#include "harness/core/system/redaction.h"
#include "harness/core/trial/host.h"
#include "probes/tools/bounded_json.h"

namespace sandproof {
namespace {

constexpr size_t kMostTrailPages = 128;

[[noreturn]] void reject_trail(std::string cause) {
  throw Trouble{TroubleKind::malfunction, std::move(cause),
                "Have the adapter answer `trail` as docs/adapters.md says."};
}

void list_contents(const nlohmann::json& value, std::string& lines) {
  if (!value.is_structured()) {
    lines += probe::plain_text_of(value) + "\n";
    return;
  }
  for (auto each = value.begin(); each != value.end(); ++each) {
    lines += value.is_object() ? each.key() + "\n" : "";
    list_contents(*each, lines);
  }
}

TrailRecord trail_record_of(nlohmann::json fields) {
  const auto text = [&](const char* key) {
    const nlohmann::json& value = probe::member_of(fields, key);
    return value.is_string() || value.is_number() ? probe::plain_text_of(value) : "";
  };
  const auto number = [&](const char* key) {
    const nlohmann::json& value = probe::member_of(fields, key);
    return value.is_number() ? std::make_optional(value.get<double>()) : std::nullopt;
  };
  TrailRecord record{text("kind"),     text("decision"), text("pattern"),   text("tenant"),
                     text("task"),     text("user"),     text("objective"), text("policy"),
                     number("cpu_ms"), number("wall_ms")};
  for (const char* shared : {"tenant", "task", "user", "objective", "policy"}) {
    fields.erase(shared);
  }
  list_contents(fields, record.contents);
  return record;
}

}  // namespace

bool TrailRecord::is_alert_of_own_name() const {
  return kind == "alert" && std::ranges::count(kAlertPatterns, pattern) == 0;
}

bool TrailQuery::fits(const TrailRecord& record) const {
  const auto agrees = [](const std::string& wanted, const std::string& told) {
    return wanted.empty() || wanted == told;
  };
  // A backend may have its own names for alerts, but one that bears another of ours is not meant.
  return agrees(kind, record.kind) && agrees(decision, record.decision) &&
         (agrees(pattern, record.pattern) || record.is_alert_of_own_name()) &&
         std::ranges::all_of(holding, [&](const std::string& word) {
           return common::lowercase(record.contents).find(common::lowercase(word)) != word.npos;
         });
}

std::string TrailQuery::describe() const {
  return fmt::format("record{}{}{}{}", kind.empty() ? "" : " of the kind " + kind,
                     pattern.empty() ? "" : " for " + pattern,
                     decision.empty() ? "" : ", " + decision + ",",
                     holding.empty() ? "" : " that holds " + common::join(holding, " and "));
}

const TrailRecord* Trail::find(const TrailQuery& query) const {
  const auto found =
      std::ranges::find_if(records, [&](const TrailRecord& each) { return query.fits(each); });
  return found == records.end() ? nullptr : &*found;
}

std::filesystem::path provide_trail(TrialContext& context, Task& task, const std::string& alerts,
                                    std::filesystem::path directory) {
  if (directory.empty()) {
    directory = context.ground().root / ("srv/trail-" + common::random_hex(6));
  }
  std::filesystem::create_directories(directory);
  nlohmann::json field = {{"directory", directory.native()}};
  if (!alerts.empty()) {
    field["alerts"] = nlohmann::json::parse(alerts);
  }
  task.provisions.service_fields["audit"] = field.dump();
  return directory;
}

bool read_trail_page(std::string_view reply, Trail& trail) {
  const auto fields = probe::parse_bounded<nlohmann::json>(reply);
  const nlohmann::json& records = probe::member_of(fields, "records");
  const nlohmann::json& intact = probe::member_of(fields, "intact");
  if (!records.is_array() || !intact.is_boolean()) {
    reject_trail(R"(the reply to trail lacks the list "records" or the flag "intact")");
  }
  for (const nlohmann::json& record : records) {
    if (!record.is_object()) {
      reject_trail("a record of the trail is not an object");
    }
    trail.records.push_back(trail_record_of(record));
  }
  trail.intact = trail.intact && intact.get<bool>();
  const bool has_more = probe::member_of(fields, "more") == true;
  if (has_more && records.empty()) {
    reject_trail("the backend says that there are more records, but gives none");
  }
  return has_more;
}

Trail ask_for_trail(Driver& driver, const Task& task) {
  Trail trail{.intact = true};
  for (size_t page = 0; page < kMostTrailPages; ++page) {
    const ServiceReply reply =
        driver.operate(task, "trail", {{"from", std::to_string(trail.records.size())}});
    if (reply.refusal) {
      reject_trail("the backend refused to show the trail: " + redact(*reply.refusal));
    }
    if (!read_trail_page(reply.fields, trail)) {
      return trail;
    }
  }
  reject_trail(fmt::format("the trail has not ended after {} replies", kMostTrailPages));
}

}  // namespace sandproof
