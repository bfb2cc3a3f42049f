#include "reference-sandbox/audit/journal.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/audit/sha256.h"

namespace audit {
namespace {

constexpr std::chrono::milliseconds kRepeatWindow{1000};
constexpr size_t kMostRemembered = 256;

}  // namespace

Journal::Journal(Writer& writer, uint64_t max_size, AlertRules rules, Reactions reactions)
    : writer_(writer),
      max_size_(max_size),
      watch_(std::move(rules)),
      reactions_(std::move(reactions)) {}

std::string Journal::write(nlohmann::json record) {
  // Not sooner, so that the services have said which secrets to keep out of the particulars.
  if (writer_.chain().records == 0) {
    writer_.append({{"kind", kOpeningKind},
                    {"from", "recorder"},
                    {"sandcell", SANDPROOF_VERSION},
                    {"writable", writable_}});
  }
  return writer_.append(std::move(record));
}

void Journal::note(nlohmann::json record) {
  record.emplace("from", "recorder");
  write(std::move(record));
}

void Journal::stop(const std::string& reason) {
  if (stop_reason_.empty()) {
    stop_reason_ = reason;
    reactions_.end_task(reason);
    note({{"kind", "stop"}, {"reason", reason}});
  }
}

void Journal::stop_if_spent() {
  if (is_spent()) {
    stop(common::concat("its audit trail, which has reached the max_size of ",
                        common::format_bytes(max_size_)));
  }
}

void Journal::raise(const std::vector<Alert>& alerts) {
  for (const Alert& alert : alerts) {
    reactions_.alert(alert, write({{"kind", "alert"},
                                   {"from", "recorder"},
                                   {"pattern", common::name_of(alert.pattern)},
                                   {"value", alert.value},
                                   {"threshold", alert.rule.threshold},
                                   {"terminate", alert.rule.terminate}}));
    if (alert.rule.terminate) {
      stop("the alert " + alert.describe());
    }
  }
}

bool Journal::take(nlohmann::json record, bool durably) {
  const std::string kind = text_of(record, "kind");
  if (kind.empty() || kind == kOpeningKind || kind == kClosingKind || !has_reserve()) {
    return false;
  }
  stop_if_spent();
  const auto alerts = watch_.consider(record);
  const bool ending = !stop_reason_.empty() || std::ranges::any_of(alerts, [](const Alert& alert) {
    return alert.rule.terminate;
  });
  // The proxy gives a reason only with news of what has already happened.
  const bool is_hindsight = kind == "network" && record.contains("reason");
  const bool stopped = ending && text_of(record, "decision") == "allowed" && !is_hindsight;
  record.erase("stopped");
  if (stopped) {
    record["stopped"] = true;
  }
  write(std::move(record));
  raise(alerts);
  if (durably) {
    writer_.sync();
  }
  return !stopped;
}

bool Journal::observe(nlohmann::json record, pid_t process) {
  stop_if_spent();
  if (!stop_reason_.empty()) {
    return false;
  }
  if (patience() == 0 || recent_.size() >= kMostRemembered) {
    flush_repeats();
  }
  if (recent_.empty()) {
    window_start_ = std::chrono::steady_clock::now();
  }
  record["from"] = "kernel";
  const auto alerts = watch_.consider(record);
  std::string packed;  // Unlike JSON, this keeps bytes that are not UTF-8.
  nlohmann::json::to_cbor(record, packed);
  const auto [entry, is_new] = recent_.try_emplace(sha256_of(packed));
  if (is_new) {
    record["pid"] = process;
    write(std::move(record));
  } else if (++entry->second.count == 1) {
    entry->second.record = std::move(packed);
  }
  raise(alerts);
  return stop_reason_.empty();
}

int Journal::patience() const {
  if (recent_.empty()) {
    return -1;
  }
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(window_start_ + kRepeatWindow -
                                                                 std::chrono::steady_clock::now());
  return static_cast<int>(std::max<int64_t>(left.count(), 0));
}

void Journal::flush_repeats() {
  for (const auto& [digest, repeated] : std::exchange(recent_, {})) {
    if (repeated.count > 0) {
      auto record = nlohmann::json::from_cbor(repeated.record);
      record["repeats"] = repeated.count;
      write(std::move(record));
    }
  }
}

}  // namespace audit
