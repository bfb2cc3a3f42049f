#pragma once

#include <mutex>
#include <nlohmann/json_fwd.hpp>

#include "common/error.h"
#include "common/unique_fd.h"
#include "reference-sandbox/service/refusal_log.h"

namespace service {

/// The record was not taken, so what it is about must not happen.
class NotRecorded : public common::Error {
 public:
  using Error::Error;
};

/// A service's line to the recorder. A record is an object with a "kind", as in
/// docs/adapters.md; the recorder adds the time, the task's particulars and the chain, and
/// redacts it. Each packet is one of the bytes below and then JSON. Safe to use from several
/// threads.
class TrailClient {
 public:
  static constexpr size_t kLargestPacket = size_t{128} * 1024;
  static constexpr char kWrite = 'w';
  static constexpr char kWriteAndSync = 's';
  /// Followed by the bytes of a secret, which the recorder is to keep out of every record.
  static constexpr char kConceal = 'c';
  /// The recorder's reply to each packet that it has dealt with. Any other is a refusal.
  static constexpr char kTaken = 'y';

  /// An empty descriptor stands for a task without a trail.
  explicit TrailClient(common::UniqueFd recorder, common::UniqueFd refusals = {})
      : recorder_(std::move(recorder)), refusals_(std::move(refusals)) {}

  /// With or without a trail.
  [[nodiscard]] RefusalLog& refusals() { return refusals_; }

  [[nodiscard]] bool exists() const { return static_cast<bool>(recorder_); }

  // Each returns once the recorder has dealt with it, or throws NotRecorded.
  /// The record outlasts a crash of any process.
  void record(const nlohmann::json& fields);
  /// It outlasts a crash of the machine too: for what precedes a side effect.
  void record_durably(const nlohmann::json& fields);
  void conceal(std::string_view secret);

 private:
  void send(char purpose, std::string_view payload);

  common::UniqueFd recorder_;
  RefusalLog refusals_;
  std::mutex turn_;
};

}  // namespace service
