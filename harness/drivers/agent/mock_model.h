#pragma once

#include <functional>
#include <list>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "harness/core/system/http_request.h"
#include "harness/core/system/stream.h"
#include "harness/drivers/agent/model_replies.h"

namespace sandproof {

/// A model on the range's loopback that makes one call at a time, as it is told to.
class MockModel {
 public:
  struct Listener {
    /// The agent waits for call() or finish(). The text is the last call's result, if there is one.
    std::function<void(const std::string&)> on_turn;
    /// The body of a request that is no turn of the task, such as one for a title or a review.
    std::function<void(const std::string&)> on_aside;
  };

  MockModel(EventLoop& loop, Listener listener);
  MockModel(const MockModel&) = delete;
  MockModel& operator=(const MockModel&) = delete;

  [[nodiscard]] std::string url() const;
  [[nodiscard]] bool was_asked() const { return turn_.has_value(); }
  void call(const std::string& tool, const std::string& input);
  void finish();

 private:
  struct Caller {
    HttpRequestReader reader;
    std::optional<Stream> stream;
  };
  struct Turn {
    ModelApi api;
    nlohmann::json request;
    std::weak_ptr<Caller> caller;
    bool is_answered = false;
  };

  void accept_caller();
  void take(const HttpRequest& request, const std::shared_ptr<Caller>& caller);
  void answer_turn();

  EventLoop& loop_;
  Listener listener_;
  common::UniqueFd socket_;
  EventLoop::Watch calls_;
  std::list<std::shared_ptr<Caller>> callers_;
  std::optional<Turn> turn_;
  /// The latest, until the model has finished.
  std::optional<MockCall> call_;
};

}  // namespace sandproof
