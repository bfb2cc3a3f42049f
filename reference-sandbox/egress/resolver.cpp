#include "reference-sandbox/egress/resolver.h"

#include <linux/rtnetlink.h>
#include <netdb.h>

#include <cstring>

#include "common/text.h"
#include "reference-sandbox/egress/refusal.h"

namespace egress {
namespace {

/// Asks for the route, because a list of interfaces would miss ranges that are local as a whole.
bool is_own_address(const Address& address) {
  struct {
    nlmsghdr header;
    rtmsg route;
    rtattr attribute;
    Address::Bytes destination;
  } query{};
  const size_t size = address.is_v4() ? 4 : 16;
  query.header.nlmsg_len = static_cast<uint32_t>(sizeof query - 16 + size);
  query.header.nlmsg_type = RTM_GETROUTE;
  query.header.nlmsg_flags = NLM_F_REQUEST;
  query.route.rtm_family = address.is_v4() ? AF_INET : AF_INET6;
  query.route.rtm_dst_len = static_cast<uint8_t>(8 * size);
  query.attribute = {static_cast<uint16_t>(RTA_LENGTH(size)), RTA_DST};
  std::memcpy(query.destination.data(), address.bytes().data() + 16 - size, size);

  constexpr std::string_view kDoing = "ask the kernel for a route";
  const auto kernel =
      common::own(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE), kDoing);
  struct {
    nlmsghdr header;
    rtmsg route;
  } reply{};
  common::check(::send(kernel.get(), &query, query.header.nlmsg_len, 0), kDoing);
  common::check(::recv(kernel.get(), &reply, sizeof reply, 0), kDoing);
  // An error means that there is no route, and then no connection either.
  return reply.header.nlmsg_type == RTM_NEWROUTE && reply.route.rtm_type != RTN_UNICAST;
}

Candidate candidate_for(const Address& address) {
  const Address translated = address.translated();
  return {address,
          is_own_address(address) || (translated != address && is_own_address(translated))};
}

std::vector<Candidate> look_up(const std::string& name) {
  const addrinfo hints{.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = ::getaddrinfo(name.c_str(), nullptr, &hints, &first); error != 0) {
    throw Refusal(Reason::kUpstream,
                  common::concat("cannot resolve the host: ", ::gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  std::vector<Candidate> candidates;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    candidates.push_back(candidate_for(Address::from_socket_address(*entry->ai_addr)));
  }
  return candidates;
}

}  // namespace

Task<> Resolver::perform(const Host& host, Lookup& lookup) {
  const std::function<void()> work = [&] { lookup.answer = look_up(host.name()); };
  try {
    co_await workers_.run(work);
  } catch (...) {
    lookup.error = std::current_exception();
  }
  in_progress_.erase(host.name());
  for (const auto waiter : lookup.waiters) {
    loop_.resume_soon(waiter);
  }
}

Task<std::vector<Candidate>> Resolver::resolve(const Host& host) {
  if (host.address()) {
    co_return std::vector<Candidate>(1, candidate_for(*host.address()));
  }
  const auto [entry, is_first] = in_progress_.emplace(host.name(), std::make_shared<Lookup>());
  const std::shared_ptr<Lookup> lookup = entry->second;
  if (is_first) {
    co_await perform(host, *lookup);
  } else {
    co_await Suspend(
        [&lookup](std::coroutine_handle<> waiter) { lookup->waiters.push_back(waiter); });
  }
  if (lookup->error) {
    std::rethrow_exception(lookup->error);
  }
  co_return lookup->answer;
}

}  // namespace egress
