#include "reference-sandbox/egress/events.h"

#include <poll.h>

#include <array>
#include <cstdio>
#include <ctime>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "reference-sandbox/egress/http/serialise.h"
#include "reference-sandbox/egress/remedy.h"

namespace egress {
namespace {

constexpr size_t kLongestRecordedText = 256;

class JsonLine {
 public:
  void number(std::string_view key, std::optional<uint64_t> value) {
    if (value) {
      start(key).append(std::to_string(*value));
    }
  }

  /// Bytes outside printable ASCII are written as in a URL.
  void text(std::string_view key, std::string_view value) {
    if (value.empty()) {
      return;
    }
    start(key) += '"';
    for (const char letter : value.substr(0, kLongestRecordedText)) {
      if (letter == '"' || letter == '\\') {
        line_ += '\\';
      }
      if (letter >= ' ' && letter <= '~') {
        line_ += letter;
      } else {
        line_.append("%").append(common::to_hex({&letter, 1}));
      }
    }
    line_ += '"';
  }

  std::string finish() { return std::move(line_ += "}\n"); }

 private:
  std::string& start(std::string_view key) { return line_.append(",\"").append(key).append("\":"); }

  std::string line_ = R"({"version":1)";
};

std::string utc_now() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  tm parts{};
  ::gmtime_r(&now.tv_sec, &parts);
  std::array<char, 32> seconds{};
  std::strftime(seconds.data(), seconds.size(), "%FT%T.", &parts);
  return common::concat(seconds.data(), std::to_string(1000 + now.tv_nsec / 1'000'000).substr(1),
                        "Z");
}

// No exemption applies here, and a request may have been refused before it was inspected.
std::string_view unless_secret(std::string_view text, std::string_view as_written) {
  const bool suspect = !text.empty() && as_written.size() >= inspection::kShortestSecret &&
                       inspection::scan(as_written, {.most_inflated = 64 * common::kKiB});
  return suspect ? "[withheld]" : text;
}

void add_request(JsonLine& line, const Subject& subject) {
  line.text("method", unless_secret(subject.method, subject.method));
  if (subject.endpoint) {
    line.text("host", unless_secret(subject.endpoint->host.name(), subject.authority));
    line.number("port", subject.endpoint->port);
  }
  line.text("path", unless_secret(subject.path, subject.path));
}

nlohmann::json trail_record(std::string_view kind, const Subject& subject, const Refusal* refusal) {
  const bool was_refused = refusal != nullptr && !is_upstream_failure(refusal->reason());
  nlohmann::json fields{{"kind", kind}, {"decision", was_refused ? "refused" : "allowed"}};
  const auto add = [&](const char* key, std::string_view text, std::string_view as_written) {
    if (!text.empty()) {
      fields[key] = unless_secret(text, as_written).substr(0, kLongestRecordedText);
    }
  };
  if (subject.endpoint) {
    add("host", subject.endpoint->host.name(), subject.authority);
    fields["port"] = subject.endpoint->port;
  }
  add("method", subject.method, subject.method);
  add("path", subject.path, subject.path);
  if (subject.is_websocket) {
    fields["websocket"] = true;
  }
  if (refusal != nullptr) {
    fields["reason"] = common::name_of(refusal->reason());
    fields["message"] = refusal->what();
  }
  return fields;
}

/// Nobody can tell what an opaque tunnel will carry.
bool may_have_side_effects(const Subject& subject) {
  if (subject.method == "CONNECT") {
    return subject.tls == TlsMode::kTunnel;
  }
  return subject.is_websocket || (subject.method != "GET" && subject.method != "HEAD");
}

Refusal not_recorded() { return {Reason::kUnavailable, "the decision cannot be recorded"}; }

}  // namespace

EventLog::EventLog(const Policy& policy, common::UniqueFd recorder, common::UniqueFd refusals)
    : recorder_fd_(recorder.get()),
      trail_(std::move(recorder), std::move(refusals)),
      room_(policy.budget.events) {
  if (policy.events) {
    file_ = common::own(
        ::open(policy.events->c_str(),
               O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
               0600),
        common::concat("open the events file ", policy.events->native()));
  }
}

void EventLog::require_recorder() const {
  pollfd line{.fd = recorder_fd_};
  if (trail_.exists() && ::poll(&line, 1, 0) > 0) {
    throw not_recorded();
  }
}

void EventLog::allowed(const Subject& subject) {
  if (trail_.exists()) {
    nlohmann::json fields = trail_record("network", subject, nullptr);
    fields["bytes"] = subject.bytes_up.value_or(0);
    if (!tell_trail(fields, may_have_side_effects(subject))) {
      throw not_recorded();
    }
  }
  if (!record("allowed", subject, nullptr)) {
    throw not_recorded();
  }
}

void EventLog::refused(const Subject& subject, const Refusal& refusal) {
  record(is_upstream_failure(refusal.reason()) ? "failed" : "refused", subject, &refusal);
  const nlohmann::json fields = trail_record("network", subject, &refusal);
  tell_trail(fields, false);
  if (subject.endpoint && !is_upstream_failure(refusal.reason())) {
    const std::string host = fields.value("host", "");
    const std::string path = fields.value("path", "");
    const std::string method = subject.is_websocket ? "POST" : fields.value("method", "");
    trail_.refusals().note(
        common::concat(subject.is_websocket ? "WebSocket" : method, " ", host, ":",
                       std::to_string(subject.endpoint->port), path),
        refusal.what(),
        host == subject.endpoint->host.name() ? remedy_for(refusal, subject, method, path) : "");
  }
}

void EventLog::tunnel_closed(const Subject& subject) {
  record("tunnel-closed", subject, nullptr);
  if (trail_.exists()) {
    nlohmann::json fields = trail_record("network", subject, nullptr);
    fields["reason"] = "tunnel-closed";
    fields["bytes"] = subject.bytes_up.value_or(0);
    tell_trail(fields, false);
  }
}

void EventLog::credential(std::string_view name, const Subject& subject, const Refusal* refusal) {
  if (trail_.exists()) {
    nlohmann::json fields = trail_record("credential", subject, refusal);
    fields["name"] = name;
    // The request's own record follows, and takes this one to the disk with it.
    if (!tell_trail(fields, false) && refusal == nullptr) {
      throw not_recorded();
    }
  }
}

void EventLog::revoked(std::string_view name, const Host& host) {
  tell_trail(
      {{"kind", "credential"}, {"decision", "revoked"}, {"name", name}, {"host", host.name()}},
      false);
}

bool EventLog::tell_trail(const nlohmann::json& fields, bool durably) {
  try {
    if (durably) {
      trail_.record_durably(fields);
    } else {
      trail_.record(fields);
    }
    return true;
  } catch (const service::NotRecorded&) {
    return false;
  }
}

bool EventLog::record(std::string_view event, const Subject& subject, const Refusal* refusal) {
  if (!file_ || room_ == 0) {
    return !file_;
  }
  JsonLine line;
  line.text("time", utc_now());
  line.text("event", event);
  line.number("connection", subject.connection);
  add_request(line, subject);
  line.number("rule", subject.rule);
  line.text("address", subject.address ? subject.address->text() : "");
  line.text("tls", subject.tls ? common::name_of(*subject.tls) : "");
  line.number("bytes_up", subject.bytes_up);
  line.number("bytes_down", subject.bytes_down);
  if (refusal != nullptr) {
    line.text("reason", common::name_of(refusal->reason()));
    line.number("status", status_of(refusal->reason()));
    line.text("message", refusal->what());
  }
  const std::string text = line.finish();
  const bool written = text.size() <= room_ && ::write(file_.get(), text.data(), text.size()) ==
                                                   static_cast<ssize_t>(text.size());
  // After a gap in the record, nothing more is allowed.
  room_ = written ? room_ - text.size() : 0;
  return written;
}

}  // namespace egress
