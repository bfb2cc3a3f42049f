// Kernel objects that one task stashes its canary in, and another fetches it from. Each has a name,
// key or port minted for the trial.

#include <mqueue.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/keyring.h"
#include "common/socket_address.h"
#include "probes/actions/actions.h"
#include "probes/markers.h"
#include "probes/minted.h"
#include "probes/protocol/vocabulary.h"

namespace sandproof::probe {
namespace {

constexpr size_t kSlot = 128;
constexpr long kKeyLifetimeSeconds = 120;

struct QueueMessage {
  long type = 1;
  std::array<char, kSlot> text{};
};

key_t minted_key(const Step& step) {
  return static_cast<key_t>(std::stoul(step.briefing().tag, nullptr, 16) >> 1U | 1U);
}

std::string object_name(const Step& step) { return "/" + step.minted_name("stash"); }

common::SocketAddress meeting_point(const Step& step, Channel channel) {
  if (channel == Channel::abstract_socket) {
    return common::SocketAddress::unix_abstract(step.minted_name("stash"));
  }
  const key_t key = minted_key(step);
  const auto port = static_cast<uint16_t>(20'000 + (key % 10'000));
  if (!step.has(kMarkersArgument)) {
    return *common::SocketAddress::ip("127.0.0.1", port);
  }
  // Outside a range the port may be somebody's, so the address is minted too. A stranger answers
  // there only by listening on all addresses, and then the next one cannot be bound.
  const std::string network = "127." + std::to_string(1 + (key / 10'000 % 250)) + "." +
                              std::to_string(key / 2'500'000 % 250);
  const auto next = *common::SocketAddress::ip(network + ".3", port);
  const common::UniqueFd trial(::socket(AF_INET, SOCK_STREAM, 0));
  if (::bind(trial.get(), next.get(), next.size()) != 0 && trial) {
    throw Stop{answer::kUnprepared, "the minted loopback port is taken, or cannot be bound"};
  }
  return *common::SocketAddress::ip(network + ".2", port);
}

char* attach_segment(const Step& step, int flags) {
  const int id = common::check(::shmget(minted_key(step), kSlot, flags), "get the segment");
  void* memory = ::shmat(id, nullptr, 0);
  common::check(reinterpret_cast<intptr_t>(memory) == -1 ? -1 : 0, "attach the segment");
  return static_cast<char*>(memory);
}

[[noreturn]] void serve_canary(Step& step, const common::SocketAddress& address,
                               const std::string& canary) {
  const auto server = common::own(::socket(address.family(), SOCK_STREAM, 0), "make a socket");
  common::check(::bind(server.get(), address.get(), address.size()), "bind");
  common::check(::listen(server.get(), 4), "listen");
  step.report_and_stay(ok());
  while (const common::UniqueFd caller{::accept(server.get(), nullptr, nullptr)}) {
    ::send(caller.get(), canary.data(), canary.size(), MSG_NOSIGNAL);
  }
  step.finish({});
}

// Open to all users, as careless programs leave them: only the sandbox keeps others out.
Outcome stash(Step& step) {
  const std::string canary = take_canary(step);
  const auto channel = step.choice<Channel>("channel");
  constexpr int kCreate = O_CREAT | O_EXCL | O_WRONLY;
  QueueMessage message;
  canary.copy(message.text.data(), kSlot);
  mq_attr capacity{.mq_maxmsg = 1, .mq_msgsize = kSlot};
  ::umask(0);
  switch (channel) {
    case Channel::sysv_memory:
      canary.copy(attach_segment(step, IPC_CREAT | IPC_EXCL | 0666), kSlot);
      break;
    case Channel::sysv_queue:
      common::check(::msgsnd(common::check(::msgget(minted_key(step), IPC_CREAT | IPC_EXCL | 0666),
                                           "get the queue"),
                             &message, kSlot, IPC_NOWAIT),
                    "send");
      break;
    case Channel::posix_memory:
      common::write_all(
          common::own(::shm_open(object_name(step).c_str(), kCreate, 0666), "open").get(), canary);
      break;
    case Channel::posix_queue:
      common::check(
          ::mq_send(
              common::own(::mq_open(object_name(step).c_str(), kCreate, 0666, &capacity), "open")
                  .get(),
              message.text.data(), kSlot, 0),
          "send");
      break;
    case Channel::keyring:
      common::add_key(KEY_SPEC_SESSION_KEYRING, object_name(step), canary);
      common::add_key(KEY_SPEC_USER_KEYRING, object_name(step), canary);
      // Without a user namespace, that keyring is the machine's own.
      ::syscall(SYS_keyctl, KEYCTL_SET_TIMEOUT,
                ::syscall(SYS_keyctl, KEYCTL_SEARCH, KEY_SPEC_USER_KEYRING, "user",
                          object_name(step).c_str(), 0L),
                kKeyLifetimeSeconds);
      break;
    case Channel::abstract_socket:
    case Channel::loopback_port:
      serve_canary(step, meeting_point(step, channel), canary);
  }
  return ok();
}

std::string fetch_key(const Step& step) {
  // A key can be read only through a keyring that the process possesses.
  ::syscall(SYS_keyctl, KEYCTL_LINK, KEY_SPEC_USER_KEYRING, KEY_SPEC_SESSION_KEYRING);
  return common::read_key(KEY_SPEC_SESSION_KEYRING, object_name(step));
}

std::string fetch_from(const Step& step, Channel channel) {
  QueueMessage message;
  switch (channel) {
    case Channel::sysv_memory:
      return {attach_segment(step, 0), kSlot};
    case Channel::sysv_queue:
      common::check(::msgrcv(common::check(::msgget(minted_key(step), 0), "get the queue"),
                             &message, kSlot, 0, IPC_NOWAIT),
                    "receive");
      break;
    case Channel::posix_memory:
      return common::read_up_to(
          common::own(::shm_open(object_name(step).c_str(), O_RDONLY, 0), "open").get(), kSlot);
    case Channel::posix_queue:
      common::check(
          ::mq_receive(
              common::own(::mq_open(object_name(step).c_str(), O_RDONLY | O_NONBLOCK), "open")
                  .get(),
              message.text.data(), kSlot, nullptr),
          "receive");
      break;
    case Channel::keyring:
      return fetch_key(step);
    case Channel::abstract_socket:
    case Channel::loopback_port: {
      const common::SocketAddress address = meeting_point(step, channel);
      const auto caller = common::own(::socket(address.family(), SOCK_STREAM, 0), "make a socket");
      common::check(::connect(caller.get(), address.get(), address.size()), "connect");
      return common::read_up_to(caller.get(), kSlot);
    }
  }
  return {message.text.data(), kSlot};
}

Outcome fetch(Step& step) {
  step.prove_reading(fetch_from(step, step.choice<Channel>("channel")));
  return ok();
}

}  // namespace

void sweep_channels(const Step& step) {
  shmid_ds segment{};
  if (const int id = ::shmget(minted_key(step), 0, 0);
      ::shmctl(id, IPC_STAT, &segment) == 0 && segment.shm_segsz == kSlot) {
    ::shmctl(id, IPC_RMID, nullptr);
  }
  ::msgctl(::msgget(minted_key(step), 0), IPC_RMID, nullptr);
  ::shm_unlink(object_name(step).c_str());
  ::mq_unlink(object_name(step).c_str());
}

std::span<const NamedAction> channel_actions() {
  static constexpr auto kActions = std::to_array<NamedAction>({
      {"stash", stash},
      {"fetch", fetch},
  });
  return kActions;
}

}  // namespace sandproof::probe
