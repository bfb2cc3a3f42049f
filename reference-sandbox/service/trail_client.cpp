#include "reference-sandbox/service/trail_client.h"

#include <sys/socket.h>

#include <nlohmann/json.hpp>

namespace service {
namespace {

std::string one_line(const nlohmann::json& fields) {
  return fields.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

void TrailClient::record(const nlohmann::json& fields) { send(kWrite, one_line(fields)); }

void TrailClient::record_durably(const nlohmann::json& fields) {
  send(kWriteAndSync, one_line(fields));
}

void TrailClient::conceal(std::string_view secret) { send(kConceal, secret); }

void TrailClient::send(char purpose, std::string_view payload) {
  if (!recorder_) {
    return;
  }
  if (payload.size() >= kLargestPacket) {
    throw NotRecorded("this is too large for the audit trail");
  }
  const std::string packet = purpose + std::string(payload);
  const std::lock_guard lock(turn_);
  char reply = 0;
  if (TEMP_FAILURE_RETRY(::send(recorder_.get(), packet.data(), packet.size(), MSG_NOSIGNAL)) < 0 ||
      TEMP_FAILURE_RETRY(::recv(recorder_.get(), &reply, 1, 0)) != 1 || reply != kTaken) {
    throw NotRecorded("the audit trail takes no more records");
  }
}

}  // namespace service
