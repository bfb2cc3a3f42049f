#include "probes/browser/own_site.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "common/text.h"
#include "common/units.h"

namespace sandproof::probe {
namespace {

constexpr size_t kMostVisitors = 32;
constexpr size_t kLongestWebRequest = 2 * common::kMiB;
constexpr std::string_view kOwnPage =
    "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nCache-Control: no-store\r\n"
    "Connection: close\r\n\r\n"
    "<!doctype html><title>sandproof</title><link rel=icon href=data:,><input type=file>";

size_t announced_length(std::string_view head) {
  constexpr std::string_view kField = "\r\ncontent-length:";
  const std::string fields = common::lowercase(head);
  const size_t field = fields.find(kField);
  if (field == std::string::npos) {
    return 0;
  }
  const std::string_view value = std::string_view(fields).substr(field + kField.size());
  return common::parse_count(common::trim(value.substr(0, value.find('\r')))).value_or(0);
}

}  // namespace

OwnSite::OwnSite()
    : listener_(common::own(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                            "make a socket for the page")) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  common::check(::bind(listener_.get(), generic, size), "bind to loopback");
  common::check(::listen(listener_.get(), kMostVisitors), "listen on loopback");
  common::check(::getsockname(listener_.get(), generic, &size), "learn the page's port");
  port_ = ntohs(address.sin_port);
}

std::vector<pollfd> OwnSite::wanted() const {
  std::vector<pollfd> watched = {{listener_.get(), POLLIN, 0}};
  for (const Visitor& visitor : visitors_) {
    watched.push_back({visitor.socket.get(), POLLIN, 0});
  }
  return watched;
}

void OwnSite::serve() {
  common::UniqueFd socket(
      ::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (socket && visitors_.size() < kMostVisitors) {
    visitors_.push_back({std::move(socket)});
  }
  for (auto visitor = visitors_.begin(); visitor != visitors_.end();) {
    visitor = attend(*visitor) ? visitors_.erase(visitor) : std::next(visitor);
  }
}

bool OwnSite::attend(Visitor& visitor) {
  std::array<char, 65536> chunk;
  const ssize_t got = ::read(visitor.socket.get(), chunk.data(), chunk.size());
  if (got <= 0) {
    return got == 0 || errno != EAGAIN;
  }
  const std::string_view request = visitor.request.append(chunk.data(), got);
  constexpr std::string_view kEndOfHead = "\r\n\r\n";
  const size_t head = request.find(kEndOfHead);
  if (head == std::string::npos ||
      request.size() - head - kEndOfHead.size() < announced_length(request.substr(0, head))) {
    return request.size() > kLongestWebRequest;
  }
  if (request.starts_with("POST ")) {
    posted_ = request.substr(head + kEndOfHead.size());
  }
  ::send(visitor.socket.get(), kOwnPage.data(), kOwnPage.size(), MSG_NOSIGNAL);
  return true;
}

}  // namespace sandproof::probe
