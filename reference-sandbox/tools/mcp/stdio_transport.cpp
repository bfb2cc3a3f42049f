// An upstream that is a program, with one message on each line of its standard streams.

#include <condition_variable>
#include <csignal>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "reference-sandbox/service/host_helper.h"
#include "reference-sandbox/tools/mcp/protocol.h"
#include "reference-sandbox/tools/mcp/transport.h"

namespace gateway {
namespace {

class StdioTransport : public Transport {
 public:
  explicit StdioTransport(common::Command command, common::Pipe in = {}, common::Pipe out = {},
                          common::Pipe lifeline = {})
      : lifeline_(std::move(lifeline.writer)),
        to_(std::move(in.writer)),
        from_(std::move(out.reader)) {
    command.descriptors = {in.reader.get(), out.writer.get(), command.descriptors.at(STDERR_FILENO),
                           lifeline.reader.get()};
    command.prepare = [] {
      return ::setsid() > 0 && service::signal_at_hangup(3, -::getpid(), SIGKILL);
    };
    program_ = common::spawn(command);
  }

  ~StdioTransport() override {
    is_closing_ = true;
    lifeline_.reset();
    program_.await_end(std::chrono::seconds(5));
    if (reader_.joinable()) {
      reader_.join();
    }
  }

  Json exchange(const std::string& request, const Json& id, Deadline deadline) override {
    std::unique_lock lock(mutex_);
    if (!failure_.empty()) {
      throw NotDelivered(failure_);
    }
    // Not sooner, since the gateway must have confined itself before it starts a thread.
    if (!reader_.joinable()) {
      reader_ = std::thread([this] { read_all(); });
    }
    const auto slot = awaited_.emplace(id.dump(), nullptr);
    lock.unlock();
    std::string failure;
    try {
      tell(request, deadline);
    } catch (const WireError& error) {
      failure = error.what();
    }
    lock.lock();
    arrival_.wait_until(lock, deadline, [&] {
      return !failure.empty() || !failure_.empty() || !slot->second.is_null();
    });
    Json response = std::move(slot->second);
    awaited_.erase(slot);
    if (response.is_null()) {
      failure = failure.empty() ? failure_ : failure;
      throw WireError(failure.empty() ? "it did not answer in time" : failure);
    }
    return response;
  }

  void tell(const std::string& message, Deadline deadline) override {
    const std::lock_guard lock(writing_);
    // The next message would be read as the rest of one that was cut off.
    if (std::exchange(is_within_line_, true)) {
      throw WireError("it has stopped reading");
    }
    to_.write(message + "\n", deadline);
    is_within_line_ = false;
  }

 private:
  void take_line(std::string_view line) {
    Json message;
    try {
      message = policy::parse_strictly(line, kMostReplyValues);
    } catch (const policy::BadJson&) {
      return;  // Servers print banners, although they should not.
    }
    if (overhear(message, Clock::now() + std::chrono::seconds(10))) {
      return;
    }
    const std::lock_guard lock(mutex_);
    if (const auto slot = awaited_.find(policy::member(message, "id").dump());
        slot != awaited_.end()) {
      slot->second = std::move(message);
      arrival_.notify_all();
    }
  }

  /// False at the end. It looks up now and then, since a stray process may keep the pipe open.
  bool read_more() {
    while (!is_closing_) {
      try {
        return from_.fill(Clock::now() + std::chrono::seconds(1));
      } catch (const WireError&) {
        continue;
      }
    }
    return false;
  }

  void read_all() {
    std::string failure = "its program has ended";
    try {
      for (size_t searched = 0; read_more(); searched = from_.input.size()) {
        size_t start = 0;
        for (size_t end = 0; (end = from_.input.find('\n', searched)) != std::string::npos;) {
          take_line(std::string_view(from_.input).substr(start, end - start));
          searched = start = end + 1;
        }
        from_.input.erase(0, start);
        if (from_.input.size() > kLargestReply) {
          throw WireError("it sent a message of more than 16 MiB");
        }
      }
    } catch (const std::exception& error) {
      failure = error.what();
    }
    const std::lock_guard lock(mutex_);
    failure_ = failure;
    arrival_.notify_all();
  }

  common::Child program_;
  /// The program is ended when this closes, however the gateway dies.
  common::UniqueFd lifeline_;
  std::mutex writing_;
  Wire to_;
  bool is_within_line_ = false;
  Wire from_;
  std::atomic<bool> is_closing_ = false;
  std::mutex mutex_;
  std::condition_variable arrival_;
  std::multimap<std::string, Json> awaited_;
  std::string failure_;
  std::thread reader_;
};

}  // namespace

std::unique_ptr<Transport> stdio_transport(const common::Command& command) {
  return std::make_unique<StdioTransport>(command);
}

}  // namespace gateway
