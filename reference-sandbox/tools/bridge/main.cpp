// /sandcell/mcp: an MCP server on its standard streams that posts each line to the gateway. It runs
// in the cell and decides nothing.

#include <sys/socket.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <semaphore>
#include <thread>

#include "common/files.h"
#include "common/line_reader.h"
#include "common/socket_address.h"
#include "common/text.h"
#include "common/unique_fd.h"
#include "common/units.h"

namespace {

using common::concat;

constexpr const char* kVariable = "SANDCELL_MCP_URL";
constexpr std::string_view kUrlStart = "http://127.0.0.1:";
constexpr ptrdiff_t kMostAtOnce = 32;
constexpr size_t kLongestLine = 64 * common::kMiB;

/// Clients start their servers with hardly any variables, so it is also sought in their own.
std::string gateway_url() {
  if (const char* own = std::getenv(kVariable)) {
    return own;
  }
  for (std::string pid = std::to_string(::getppid()); !pid.empty() && pid != "0";) {
    const auto read = [&](const char* name) {
      return common::try_read_file(concat("/proc/", pid, "/", name)).value_or("");
    };
    for (const std::string& entry : common::split(read("environ"), '\0')) {
      if (entry.starts_with(concat(kVariable, "="))) {
        return entry.substr(entry.find('=') + 1);
      }
    }
    const std::string status = read("stat");
    const auto fields = common::split(status.substr(status.rfind(')') + 1), ' ');
    pid = fields.size() > 1 ? fields[1] : "";
  }
  return "";
}

common::SocketAddress gateway_address() {
  const std::string url = gateway_url();
  const auto port =
      url.starts_with(kUrlStart)
          ? common::parse_count(url.substr(kUrlStart.size(), url.rfind('/') - kUrlStart.size()))
          : std::nullopt;
  if (!port || *port > UINT16_MAX) {
    throw common::Error(concat(kVariable, " does not lead to a gateway"),
                        "Run this in a cell whose policy has a [tools] table.");
  }
  return *common::SocketAddress::ip("127.0.0.1", static_cast<uint16_t>(*port));
}

[[noreturn]] void give_up(const std::exception& error) {
  std::fputs(common::describe("sandcell-mcp", error).c_str(), stderr);
  ::_exit(1);
}

class Bridge {
 public:
  void run() {
    common::LineReader lines(STDIN_FILENO, kLongestLine);
    while (auto line = lines.next()) {
      if (!common::trim(*line).empty()) {
        room_.acquire();
        // A call that waits for its approval must not hold up the others.
        std::thread([this, message = std::move(*line)] { pass_on(message); }).detach();
      }
    }
    for (ptrdiff_t each = 0; each < kMostAtOnce; ++each) {
      room_.acquire();
    }
  }

 private:
  void pass_on(const std::string& message) try {
    constexpr const char* kDoing = "reach the gateway";
    const auto socket = common::own(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), kDoing);
    common::check(::connect(socket.get(), address_.get(), address_.size()), kDoing);
    common::write_all(socket.get(),
                      concat("POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n"
                             "Content-Type: application/json\r\nSandcell-Bridge: ",
                             std::to_string(::getpid()), "\r\nContent-Length: ",
                             std::to_string(message.size()), "\r\n\r\n", message));
    // The gateway sends its JSON on one line, and then closes the connection.
    const std::string response = common::read_up_to(socket.get(), SIZE_MAX);
    const size_t head = response.find("\r\n\r\n");
    if (head == std::string::npos) {
      throw common::Error("the gateway has gone");
    }
    if (head + 4 < response.size()) {
      const std::lock_guard lock(printing_);
      common::write_all(STDOUT_FILENO, response.substr(head + 4) + "\n");
    }
    room_.release();
  } catch (const std::exception& error) {
    give_up(error);
  }

  common::SocketAddress address_ = gateway_address();
  std::counting_semaphore<kMostAtOnce> room_{kMostAtOnce};
  std::mutex printing_;
};

}  // namespace

int main() try {
  std::signal(SIGPIPE, SIG_IGN);
  Bridge bridge;
  bridge.run();
  ::_exit(0);  // The last thread may still be within release().
} catch (const std::exception& error) {
  give_up(error);
}
