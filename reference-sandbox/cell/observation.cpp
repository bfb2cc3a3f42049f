#include "reference-sandbox/cell/observation.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <vector>

#include "common/random.h"

namespace cell {
namespace {

static_assert(std::endian::native == std::endian::little);

/// The sizes of a DNS query, which the C library sends on a connected socket.
constexpr uint32_t kShortestQuery = 17;
constexpr uint32_t kLongestQuery = 300;

#ifdef SYS_rename
constexpr std::array kRenamesAndLinks = {SYS_rename, SYS_renameat, SYS_renameat2, SYS_link,
                                         SYS_linkat};
#else
constexpr std::array kRenamesAndLinks = {SYS_renameat, SYS_renameat2, SYS_linkat};
#endif

constexpr sock_filter kHold = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
constexpr sock_filter kLetPass = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

/// Counts the 32-bit halves of the arguments.
sock_filter load_half(uint32_t half) {
  return BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                  static_cast<uint32_t>(offsetof(seccomp_data, args)) + 4 * half);
}

/// Skips the next `if_so` instructions, or else the next `if_not`.
sock_filter skip(uint16_t comparison, uint32_t value, uint8_t if_so, uint8_t if_not) {
  return {static_cast<uint16_t>(BPF_JMP | comparison | BPF_K), if_so, if_not, value};
}

// The cell's main filter ends a process that uses another architecture's numbers.
std::vector<sock_filter> observing_filter(const Channel::Pass& pass, Observed observed) {
  std::vector<sock_filter> filter = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  const auto for_call = [&](uint32_t number, const std::vector<sock_filter>& body) {
    filter.push_back(skip(BPF_JEQ, number, 0, static_cast<uint8_t>(body.size())));
    filter.insert(filter.end(), body.begin(), body.end());
  };
  for (const uint32_t number : kRenamesAndLinks) {
    for_call(number, {observed.renames ? kHold : kLetPass});
  }
  if (!observed.actions) {
    filter.push_back(kLetPass);
    return filter;
  }
  for (const uint32_t number : {SYS_execve, SYS_execveat, SYS_connect, SYS_sendmmsg}) {
    for_call(number, {kHold});
  }
  for_call(SYS_sendto, {load_half(8), skip(BPF_JEQ, 0, 1, 0), kHold,                // An address,
                        load_half(9), skip(BPF_JEQ, 0, 1, 0), kHold,                //
                        load_half(6), skip(BPF_JEQ, MSG_NOSIGNAL, 1, 0), kLetPass,  // or a query.
                        load_half(4), skip(BPF_JGE, kShortestQuery, 0, 2),
                        skip(BPF_JGT, kLongestQuery, 1, 0), kHold, kLetPass});
  std::vector<sock_filter> unless_passed;
  for (uint32_t half = 0; half < 2 * pass.size(); ++half) {
    const auto expected = static_cast<uint32_t>(pass.at(half / 2) >> (32 * (half % 2)));
    unless_passed.insert(unless_passed.end(),
                         {load_half(6 + half), skip(BPF_JEQ, expected, 1, 0), kHold});
  }
  unless_passed.push_back(kLetPass);
  for_call(SYS_sendmsg, unless_passed);
  filter.push_back(kLetPass);
  return filter;
}

}  // namespace

Observed observed_calls(const Plan& plan) {
  return {plan.services.contains(Service::Audit),
          std::ranges::any_of(plan.mounts, &Mount::layered)};
}

bool is_rename_or_link(int call) { return std::ranges::count(kRenamesAndLinks, call) > 0; }

void wake_on_same_processor(int listener) {
  constexpr auto kSetFlags = SECCOMP_IOW(4, uint64_t);
  ::ioctl(listener, kSetFlags, uint64_t{1});
}

void submit_to_observation(const Channel& launcher, Observed observed) {
  // Nobody listens until the descriptor has been sent, so that one call needs a way through.
  Channel::Pass pass{};
  std::memcpy(pass.data(), common::random_bytes(sizeof pass).data(), sizeof pass);
  auto filter = observing_filter(pass, observed);
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  const auto load = [&](unsigned long flags) {
    return ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER | flags,
                     &program);
  };
  constexpr unsigned long kWaitKillably = 1UL << 5U;  // Since Linux 5.19.
  long listener = load(kWaitKillably);
  if (listener < 0 && errno == EINVAL) {
    listener = load(0);
  }
  if (listener < 0 && !observed.actions) {
    return;
  }
  if (listener < 0) {
    throw common::SystemError("observe the cell for its audit trail", errno,
                              "This needs seccomp user notification, and no outer sandbox may be "
                              "using that already.");
  }
  launcher.send_descriptor(common::UniqueFd(static_cast<int>(listener)).get(), pass);
}

}  // namespace cell
