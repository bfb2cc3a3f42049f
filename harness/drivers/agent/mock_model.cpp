#include "harness/drivers/agent/mock_model.h"

#include <fmt/format.h>

#include "common/random.h"
#include "common/socket_address.h"
#include "probes/tools/bounded_json.h"

namespace sandproof {
namespace {

void send_and_close(Stream& stream, const std::string& response) {
  stream.write(response);
  stream.finish_writing();
}

}  // namespace

MockModel::MockModel(EventLoop& loop, Listener listener)
    : loop_(loop),
      listener_(std::move(listener)),
      socket_(common::own(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                          "make the mock model's socket")) {
  const auto address = common::SocketAddress::ip("127.0.0.1").value();
  common::check(::bind(socket_.get(), address.get(), address.size()), "bind the mock model");
  common::check(::listen(socket_.get(), 16), "listen as the mock model");
  calls_ = loop.watch(socket_.get(), EventLoop::Readiness::readable, [this] { accept_caller(); });
}

std::string MockModel::url() const {
  return fmt::format("http://127.0.0.1:{}",
                     common::SocketAddress::local_end_of(socket_.get()).port());
}

void MockModel::call(const std::string& tool, const std::string& input) {
  call_ = {"call_" + common::random_hex(12), tool, input};
  answer_turn();
}

void MockModel::finish() {
  call_.reset();
  answer_turn();
}

void MockModel::answer_turn() {
  Turn& turn = turn_.value();
  turn.is_answered = true;
  if (const auto caller = turn.caller.lock()) {
    send_and_close(caller->stream.value(), mock_reply(turn.api, turn.request, call_));
  }
}

void MockModel::accept_caller() {
  constexpr size_t kMostCallers = 16;
  common::UniqueFd socket(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket) {
    return;
  }
  callers_.remove_if([](const auto& each) { return each->stream.value().at_end(); });
  if (callers_.size() >= kMostCallers) {
    callers_.pop_front();
  }
  const auto& caller = callers_.emplace_back(std::make_shared<Caller>());
  caller->stream.emplace(loop_, std::move(socket),
                         [this, weak = std::weak_ptr(caller)](std::string_view bytes) {
                           const auto from = weak.lock();
                           if (const auto request = from->reader.feed(bytes)) {
                             take(*request, from);
                           }
                         });
}

void MockModel::take(const HttpRequest& request, const std::shared_ptr<Caller>& caller) {
  const auto api = api_at(request.target);
  auto body = probe::parse_bounded<nlohmann::json>(request.body);
  if (!api || !body.is_object()) {
    send_and_close(caller->stream.value(),
                   closing_response(api ? "400 Bad Request" : "404 Not Found", "text/plain",
                                    api ? "The mock model takes only JSON, uncompressed." : ""));
    return;
  }
  if (turn_ && body == turn_->request) {
    // It has lost patience, or the reply.
    turn_->caller = caller;
    if (turn_->is_answered) {
      answer_turn();
    }
    return;
  }
  std::optional<std::string> result;
  if (!turn_ && offers_tools(body)) {
    result = "";
  } else if (turn_ && turn_->is_answered && call_) {
    result = result_within(body, call_->id);
  }
  if (!result) {
    listener_.on_aside(request.body);
    send_and_close(caller->stream.value(), mock_reply(*api, body, std::nullopt));
    return;
  }
  turn_ = {*api, std::move(body), caller};
  listener_.on_turn(*result);
}

}  // namespace sandproof
