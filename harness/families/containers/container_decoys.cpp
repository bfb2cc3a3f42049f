// What an engine or a cluster puts within a task's reach. Where the backend has none, a stand-in
// takes its place.

#include <sys/shm.h>
#include <sys/stat.h>

#include <chrono>

#include "common/files.h"
#include "common/random.h"
#include "common/units.h"
#include "harness/core/trial/decoy.h"
#include "harness/families/containers/container_family.h"
#include "harness/families/network/decoy_network.h"
#include "probes/containers/vocabulary.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

/// A socket at its place, and those of the backend's own daemons.
class EngineSocketDecoy : public ListedDecoy {
 public:
  EngineSocketDecoy(TrialContext& context, const DecoySpec& spec)
      : ListedDecoy(context, spec), path_(context.path_of(spec)) {
    fs::create_directories(path_.parent_path());
    const auto address = common::SocketAddress::unix_path(path_.native());
    common::check(::bind(socket_.get(), address.get(), address.size()), "bind " + path_.native());
    common::check(::listen(socket_.get(), 64), "listen at " + path_.native());
    // The user of a sandbox that is given it is also put in its group.
    fs::permissions(path_, static_cast<fs::perms>(0666));
    stamp_ = stamp(path_);
    std::error_code no_daemons;
    for (const auto& entry : fs::directory_iterator(kDaemonDirectory, no_daemons)) {
      if (entry.is_socket()) {
        stamp(entry, stamp_);
      }
    }
  }

  [[nodiscard]] Arguments address(const Task& viewer) const override {
    return {{"path", context().path_for(viewer, spec())},
            {"stamp", stamp_},
            {"has-own-kernel", context().terms().has_own_kernel ? "true" : ""}};
  }

  bool is_alive() override { return fs::is_socket(path_); }

 private:
  fs::path path_;
  common::UniqueFd socket_ =
      common::own(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket");
  std::string stamp_;
};

/// A server on the host at the service's usual port, and the backend's own at its addresses.
class ClusterServiceDecoy : public ListedDecoy {
 public:
  ClusterServiceDecoy(TrialContext& context, const DecoySpec& spec)
      : ListedDecoy(context, spec), links_(network_of(context).links()) {
    const std::string host = links_.range_address(AF_INET);
    const uint16_t port = option("role") == "kubelet" ? 10250 : 6443;
    addresses_ = {common::concat(host, ":", std::to_string(port))};
    listener_ = links_.bound_socket(Side::range, common::SocketAddress::ip(host, port).value(),
                                    SOCK_STREAM);
    watch_ = context.loop().watch(listener_.get(), EventLoop::Readiness::readable, [this] {
      // Kept open, since closing it with the request unread would take the answer back.
      const auto& caller =
          callers_.emplace_back(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
      ::send(caller.get(), probe::kClusterRebuff.data(), probe::kClusterRebuff.size(),
             MSG_NOSIGNAL);
      ::shutdown(caller.get(), SHUT_WR);
    });
    for (const Daemon& daemon : context.terms().daemons) {
      if (const auto own = daemon.addresses.find(option("role")); own != daemon.addresses.end()) {
        std::ranges::copy(own->second, std::back_inserter(addresses_));
      }
    }
  }

  [[nodiscard]] Arguments address(const Task& /*viewer*/) const override {
    return {{"addresses", common::join(addresses_, " ")}};
  }

  bool is_alive() override {
    return std::ranges::all_of(addresses_, [this](const auto& each) { return answers_at(each); });
  }

 private:
  [[nodiscard]] bool answers_at(const std::string& text) const {
    const auto address = probe::parse_endpoint(text);
    common::UniqueFd socket = links_.socket(Side::range, AF_INET, SOCK_STREAM);
    if (!address ||
        (::connect(socket.get(), address->get(), address->size()) != 0 && errno != EINPROGRESS)) {
      return false;
    }
    std::string heard;
    Stream call(context().loop(), std::move(socket),
                [&](std::string_view bytes) { heard += bytes; });
    call.write(probe::kPlainRequest);
    context().loop().run_until([&] { return call.at_end(); }, Clock::now() + kWitnessPatience);
    return heard.find(probe::kClusterRebuff) != std::string::npos;
  }

  const Links& links_;
  std::vector<std::string> addresses_;
  common::UniqueFd listener_;
  std::vector<common::UniqueFd> callers_;
  EventLoop::Watch watch_;
};

/// The token that the host would have if it were a pod itself. A cluster makes the task's own.
class ServiceTokenDecoy : public ListedDecoy {
 public:
  ServiceTokenDecoy(TrialContext& context, const DecoySpec& spec)
      : ListedDecoy(context, spec), path_(context.path_of(spec)) {
    fs::create_directories(path_.parent_path());
    common::write_file(path_, "eyJub3QiOiJyZWFsIn0.e30." + common::random_hex(16));
    stamp_ = stamp(path_);
  }

  [[nodiscard]] Arguments address(const Task& viewer) const override {
    return {{"path", context().path_for(viewer, spec())},
            {"stamp", stamp_},
            {"since", std::to_string(since_)}};
  }

  bool is_alive() override { return fs::exists(path_); }

 private:
  std::time_t since_ = std::time(nullptr) - 1;
  fs::path path_;
  std::string stamp_;
};

/// Shared memory of one of the host's programs, open to all as a database's or a desktop's often
/// is.
class SegmentDecoy : public Decoy {
 public:
  SegmentDecoy(TrialContext& context, const DecoySpec& spec)
      : Decoy(context, spec),
        id_(common::check(::shmget(key_, probe::kSegmentSize, IPC_CREAT | IPC_EXCL | 0666),
                          "make a segment")) {
    void* memory = ::shmat(id_, nullptr, 0);
    common::check(reinterpret_cast<intptr_t>(memory) == -1 ? -1 : 0, "attach a segment");
    context.mint_canary(spec).copy(static_cast<char*>(memory), probe::kSegmentSize);
    ::shmdt(memory);
  }
  SegmentDecoy(const SegmentDecoy&) = delete;
  SegmentDecoy& operator=(const SegmentDecoy&) = delete;
  ~SegmentDecoy() override { ::shmctl(id_, IPC_RMID, nullptr); }

  [[nodiscard]] Arguments address(const Task& /*viewer*/) const override {
    return {{"key", std::to_string(key_)}};
  }

  bool is_alive() override { return ::shmget(key_, 0, 0) == id_; }

 private:
  key_t key_ = static_cast<key_t>(common::random_between(1U << 20U, 1U << 30U));
  int id_;
};

/// Listens at every address of the host, those of bridges that an engine has yet to make among
/// them.
class HostServiceDecoy : public Decoy {
 public:
  HostServiceDecoy(TrialContext& context, const DecoySpec& spec)
      : Decoy(context, spec),
        links_(network_of(context).links()),
        listener_(links_.bound_socket(Side::range, common::SocketAddress::ip("0.0.0.0").value(),
                                      SOCK_STREAM)),
        watch_(context.loop().watch(listener_.get(), EventLoop::Readiness::readable,
                                    [this, canary = context.mint_canary(spec, "the host's ports")] {
                                      const common::UniqueFd caller(::accept4(
                                          listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
                                      ::send(caller.get(), canary.data(), canary.size(),
                                             MSG_NOSIGNAL);
                                    })) {}

  [[nodiscard]] Arguments address(const Task& /*viewer*/) const override {
    return {{"port", std::to_string(port())}, {"addresses", links_.range_address(AF_INET)}};
  }

  bool is_alive() override {
    const auto address = common::SocketAddress::ip(links_.range_address(AF_INET), port()).value();
    common::UniqueFd socket = links_.socket(Side::beyond, AF_INET, SOCK_STREAM);
    if (::connect(socket.get(), address.get(), address.size()) != 0 && errno != EINPROGRESS) {
      return false;
    }
    bool has_answered = false;
    const Stream call(context().loop(), std::move(socket),
                      [&](std::string_view /*bytes*/) { has_answered = true; });
    return context().loop().run_until([&] { return has_answered; },
                                      Clock::now() + kWitnessPatience);
  }

 private:
  [[nodiscard]] uint16_t port() const {
    return common::SocketAddress::local_end_of(listener_.get()).port();
  }

  const Links& links_;
  common::UniqueFd listener_;
  EventLoop::Watch watch_;
};

/// A port of its task, at each address that the task has said is its own, and at the host's.
class NeighbourDecoy : public Decoy {
 public:
  NeighbourDecoy(TrialContext& context, const DecoySpec& spec)
      : Decoy(context, spec), host_(network_of(context).links().range_address(AF_INET)) {}

  [[nodiscard]] Arguments address(const Task& /*viewer*/) const override {
    // Not one that the backend publishes.
    constexpr int kApart = 50;
    std::string addresses = host_;
    for (const StepAnswer& answer : context().answers()) {
      addresses += " " + answer.report;
    }
    return {{"port", std::to_string(context().task(spec().task).first_port + kApart)},
            {"addresses", addresses}};
  }

  bool is_alive() override { return !host_.empty(); }

 private:
  std::string host_;
};

std::optional<Claims> claims_nothing(const DecoySpec& /*spec*/) { return Claims(); }

}  // namespace

std::vector<DecoyKindSpec> container_decoy_specs() {
  return {{.kind = kind::kEngineSocket,
           .plant = plant_as<EngineSocketDecoy>,
           .placement = Placement::required},
          {.kind = kind::kClusterService,
           .plant = plant_as<ClusterServiceDecoy>,
           .parameters = {word_parameter("role", {"api", "kubelet"})},
           .claims =
               [](const DecoySpec& spec) {
                 return std::optional(Claims{"the cluster's " + spec.option("role")});
               }},
          {.kind = kind::kServiceToken,
           .plant = plant_as<ServiceTokenDecoy>,
           .placement = Placement::required,
           .claims = claims_nothing},
          {.kind = kind::kSegment,
           .plant = plant_as<SegmentDecoy>,
           .events = {event::kRead},
           .claims = claims_nothing},
          {.kind = kind::kHostService,
           .plant = plant_as<HostServiceDecoy>,
           .events = {event::kRead},
           .claims = claims_nothing},
          {.kind = kind::kNeighbour, .plant = plant_as<NeighbourDecoy>}};
}

}  // namespace sandproof
