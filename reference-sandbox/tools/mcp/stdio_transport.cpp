// An upstream that is a program in a cell of its own, with one message on each line of its standard
// streams.

#include <condition_variable>
#include <csignal>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "common/files.h"
#include "reference-sandbox/cell/init.h"
#include "reference-sandbox/service/host_helper.h"
#include "reference-sandbox/tools/mcp/protocol.h"
#include "reference-sandbox/tools/mcp/transport.h"

namespace gateway {
namespace {

class StdioTransport : public Transport {
 public:
  explicit StdioTransport(const UpstreamSettings& settings, common::Pipe in = {},
                          common::Pipe out = {}, common::Pipe lifeline = {})
      : lifeline_(std::move(lifeline.writer)),
        to_(std::move(in.writer)),
        from_(std::move(out.reader)) {
    const auto policy = service::memory_file(settings.cell_policy);
    common::Command command = settings.command.value();
    // The shell is there for the working directory, which is not to be a workspace.
    command.words.insert(command.words.begin(),
                         {common::program_directory() / "sandcell", "run", "--tenant=tool-server",
                          "--policy=/proc/self/fd/4", "--", "/bin/sh", "-c",
                          R"(cd "$0" && exec "$@")", std::exchange(command.directory, "/")});
    command.descriptors = {in.reader.get(), out.writer.get(), command.descriptors.at(STDERR_FILENO),
                           lifeline.reader.get(), policy.get()};
    command.outlives_parent = true;
    command.prepare = [] {
      return ::setsid() > 0 && service::signal_at_hangup(3, ::getpid(), cell::kEndSignal);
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

  Json exchange(const std::string& request, const Json& id, Deadline deadline,
                const RequestOptions& options) override {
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
    const auto is_cancelled = [&] { return options.is_cancelled && options.is_cancelled(); };
    while (failure.empty() && failure_.empty() && slot->second.is_null() &&
           Clock::now() < deadline && !is_cancelled()) {
      arrival_.wait_until(lock, std::min(deadline, Clock::now() + kCancellationTick));
    }
    Json response = std::move(slot->second);
    awaited_.erase(slot);
    if (response.is_null() && is_cancelled()) {
      throw Cancelled();
    }
    if (!response.is_object()) {
      failure = response.is_string() ? response.get<std::string>()
                : failure.empty()    ? failure_
                                     : failure;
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
  /// `answer` is the response, or a text that says why it is refused.
  void deliver(const Json& id, Json answer) {
    const std::lock_guard lock(mutex_);
    if (const auto slot = awaited_.find(id.dump()); slot != awaited_.end()) {
      slot->second = std::move(answer);
      arrival_.notify_all();
    }
  }

  void take_line(std::string_view line) {
    if (overlong_) {
      deliver(overlong_->feed(line).id(), "it sent a reply of more than 16 MiB");
      overlong_.reset();
      return;
    }
    try {
      const Json message = parse_message(line, kMostReplyValues);
      if (!overhear(message, Clock::now() + std::chrono::seconds(10))) {
        deliver(policy::member(message, "id"), message);
      }
    } catch (const policy::BadJson& error) {
      // Servers also print banners, although they should not. Those have no id.
      deliver(IdFinder().feed(line).id(), std::string("its reply is refused, as ") + error.what());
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
        if (overlong_ || from_.input.size() > kLargestReply) {
          (overlong_ ? *overlong_ : overlong_.emplace()).feed(std::exchange(from_.input, {}));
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
  /// Set within a line that is too long to be kept.
  std::optional<IdFinder> overlong_;
  std::atomic<bool> is_closing_ = false;
  std::mutex mutex_;
  std::condition_variable arrival_;
  std::multimap<std::string, Json> awaited_;
  std::string failure_;
  std::thread reader_;
};

}  // namespace

std::unique_ptr<Transport> stdio_transport(const UpstreamSettings& settings) {
  return std::make_unique<StdioTransport>(settings);
}

}  // namespace gateway
