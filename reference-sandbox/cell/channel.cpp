#include "reference-sandbox/cell/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <cstring>

namespace cell {
namespace {

/// One byte, with room for one descriptor.
struct DescriptorMessage {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

}  // namespace

std::pair<Channel, Channel> Channel::make_pair() {
  std::array<int, 2> ends{};
  common::check(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()),
                "create a socket pair");
  return {Channel(ends[0]), Channel(ends[1])};
}

void Channel::send_text(std::string_view text) const {
  const size_t size = text.size();
  const auto message = std::string(reinterpret_cast<const char*>(&size), sizeof size).append(text);
  // A failure means that the other side has ended, and its exit status tells why.
  ::send(socket_.get(), message.data(), message.size(), MSG_NOSIGNAL);
}

std::optional<std::string> Channel::receive_text() const {
  size_t size = 0;
  if (::recv(socket_.get(), &size, sizeof size, MSG_WAITALL) != sizeof size) {
    return std::nullopt;
  }
  std::string text(size, '\0');
  if (size > 0 && ::recv(socket_.get(), text.data(), size, MSG_WAITALL) != std::ssize(text)) {
    return std::nullopt;
  }
  return text;
}

void Channel::send_descriptor(int fd, const Pass& pass) const {
  DescriptorMessage message;
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_len = CMSG_LEN(sizeof fd);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  common::check(
      ::syscall(SYS_sendmsg, socket_.get(), &message.header, MSG_NOSIGNAL, pass[0], pass[1]),
      "pass on a descriptor");
}

common::UniqueFd Channel::receive_descriptor() const {
  DescriptorMessage message;
  if (::recvmsg(socket_.get(), &message.header, MSG_CMSG_CLOEXEC) != 1) {
    return {};
  }
  const cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  if (rights == nullptr) {
    throw common::Error("cannot receive a descriptor from the cell", "Raise ulimit -n.");
  }
  int fd = -1;
  std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
  return common::UniqueFd(fd);
}

bool Channel::is_other_side_gone() const {
  pollfd state{.fd = socket_.get()};
  return ::poll(&state, 1, 0) != 0;
}

}  // namespace cell
