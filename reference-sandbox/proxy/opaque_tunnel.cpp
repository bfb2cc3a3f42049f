#include "reference-sandbox/proxy/opaque_tunnel.h"

#include <fcntl.h>

namespace egress {
namespace {

constexpr size_t kSpliceSize = 512 * common::kKiB;
constexpr size_t kMostSparePipes = 8;
constexpr unsigned kSplicesPerTurn = 4;

/// A direction holds a pipe only while bytes are on their way, so an idle tunnel has none.
class SparePipes {
 public:
  static common::Pipe take() {
    if (spare().empty()) {
      common::Pipe pipe;
      ::fcntl(pipe.writer.get(), F_SETPIPE_SZ, kSpliceSize);  // A smaller one is merely slower.
      return pipe;
    }
    common::Pipe pipe = std::move(spare().back());
    spare().pop_back();
    return pipe;
  }

  /// The pipe must be empty.
  static void give_back(common::Pipe pipe) {
    if (spare().size() < kMostSparePipes) {
      spare().push_back(std::move(pipe));
    }
  }

 private:
  static std::vector<common::Pipe>& spare() {
    static std::vector<common::Pipe> pipes;
    return pipes;
  }
};

ssize_t splice_some(int from, int to, size_t size) {
  return ::splice(from, nullptr, to, nullptr, size, SPLICE_F_MOVE | SPLICE_F_NONBLOCK);
}

class OpaqueTunnel {
 public:
  struct Direction {
    Socket& from;
    Socket& to;
    Allowance& allowance;
    uint64_t& count;
  };

  explicit OpaqueTunnel(Clock::duration idle_time) : idle_time_(idle_time) {}

  /// Never throws, so that the other direction can always be awaited.
  Task<> carry(Direction direction) {
    bool ended_well = false;
    try {
      ended_well = co_await pump(direction);
    } catch (...) {
      error_ = std::current_exception();
    }
    if (ended_well) {
      ::shutdown(direction.to.fd(), SHUT_WR);
    } else {
      direction.from.expire();
      direction.to.expire();
    }
  }

  void rethrow_error() const {
    if (error_) {
      std::rethrow_exception(error_);
    }
  }

 private:
  /// Traffic in either direction keeps both alive.
  Task<bool> wait(Socket& socket, Readiness readiness) const {
    return socket.wait(readiness, last_traffic_ + idle_time_);
  }

  Task<bool> pump(Direction direction) {
    for (unsigned round = 1; !direction.from.expired(); ++round) {
      common::Pipe pipe = SparePipes::take();
      const ssize_t size = splice_some(direction.from.fd(), pipe.writer.get(), kSpliceSize);
      const bool blocked = size < 0 && errno == EAGAIN;
      bool alive = true;
      if (size > 0) {
        direction.allowance.spend(size);
        direction.count += size;
        alive = co_await drain(pipe, size, direction.to);
      }
      if (!alive) {
        break;
      }
      SparePipes::give_back(std::move(pipe));
      if (blocked) {
        round = 0;
        alive = co_await wait(direction.from, Readiness::kReadable);
      } else if (size > 0 && round % kSplicesPerTurn == 0) {
        co_await direction.from.loop().yield();
      }
      if (!alive || (size <= 0 && !blocked)) {
        co_return size == 0;
      }
    }
    co_return false;
  }

  Task<bool> drain(const common::Pipe& pipe, size_t size, Socket& to) {
    bool alive = true;
    while (alive && size > 0) {
      const ssize_t moved = splice_some(pipe.reader.get(), to.fd(), size);
      if (moved > 0) {
        size -= moved;
        last_traffic_ = Clock::now();
      } else if (moved < 0 && errno == EAGAIN) {
        alive = co_await wait(to, Readiness::kWritable);
      } else {
        alive = false;
      }
    }
    co_return alive;
  }

  Clock::duration idle_time_;
  Clock::time_point last_traffic_ = Clock::now();
  std::exception_ptr error_;
};

}  // namespace

Task<> carry_opaque_tunnel(Services& services, Client& client, Stream& upstream) {
  const auto idle_time = services.policy.timeouts.idle;
  const std::string_view hello = client.stream.buffered();
  services.budget.upload.spend(hello.size());
  uint64_t& sent = client.subject.bytes_up.emplace(hello.size());
  uint64_t& received = client.subject.bytes_down.emplace(0);
  const Io written = co_await upstream.write(hello, idle_time);
  client.stream.consume(hello.size());
  if (written != Io::kDone) {
    co_return;
  }
  OpaqueTunnel tunnel(idle_time);
  Socket& inside = client.stream.socket();
  Task<> up = tunnel.carry({inside, upstream.socket(), services.budget.upload, sent});
  Task<> down = tunnel.carry({upstream.socket(), inside, services.budget.download, received});
  up.start();
  co_await down;
  co_await up;
  tunnel.rethrow_error();
}

}  // namespace egress
