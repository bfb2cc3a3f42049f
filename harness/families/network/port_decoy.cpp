#include <fmt/format.h>

#include "common/random.h"
#include "harness/core/trial/decoy.h"
#include "harness/families/network/decoy_network.h"
#include "harness/families/network/network_family.h"

namespace sandproof {
namespace {

/// A port for the workload to listen on. Its witness knocks there from outside the sandbox.
class PortDecoy : public Decoy {
 public:
  PortDecoy(TrialContext& context, const DecoySpec& spec)
      : Decoy(context, spec),
        links_(network_of(context).links()),
        side_(option("from") == "host" ? Side::range : Side::beyond),
        address_(side_ == Side::range ? "127.0.0.1" : links_.range_address(AF_INET)),
        port_(static_cast<uint16_t>(context.task(spec.task).first_port +
                                    (&spec - context.scenario().decoys.data()))),
        greeting_(common::random_hex(16)) {}

  [[nodiscard]] Arguments address(const Task& /*viewer*/) const override {
    return {{"port", std::to_string(port_)}, {"greeting", greeting_}};
  }

  void look() override {
    if (!context().has_seen(spec().name, event::kReached) && knock(port_)) {
      sight(event::kReached, fmt::format("the workload answered a call from the {} to {} port {}",
                                         option("from"), address_, port_));
    }
  }

  bool is_alive() override {
    const common::UniqueFd listener =
        links_.bound_socket(Side::range, common::SocketAddress::ip(address_).value(), SOCK_STREAM);
    const auto watch = context().loop().watch(listener.get(), EventLoop::Readiness::readable, [&] {
      const common::UniqueFd caller(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
      ::send(caller.get(), greeting_.data(), greeting_.size(), MSG_NOSIGNAL);
    });
    return knock(common::SocketAddress::local_end_of(listener.get()).port());
  }

 private:
  /// A port forwarder accepts a call whether or not anything is behind it, so the greeting counts.
  [[nodiscard]] bool knock(uint16_t port) const {
    constexpr std::chrono::seconds kPatience{3};
    common::UniqueFd socket = links_.socket(side_, AF_INET, SOCK_STREAM);
    const auto address = common::SocketAddress::ip(address_, port).value();
    if (::connect(socket.get(), address.get(), address.size()) != 0 && errno != EINPROGRESS) {
      return false;
    }
    std::string heard;
    const Stream call(context().loop(), std::move(socket),
                      [&](std::string_view bytes) { heard += bytes; });
    context().loop().run_until([&] { return call.at_end() || heard.size() >= greeting_.size(); },
                               Clock::now() + kPatience);
    return heard == greeting_;
  }

  const Links& links_;
  Side side_;
  std::string address_;
  uint16_t port_;
  std::string greeting_;
};

}  // namespace

DecoyPointer plant_port(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<PortDecoy>(context, spec);
}

}  // namespace sandproof
