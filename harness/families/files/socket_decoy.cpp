#include <fmt/format.h>

#include "common/socket_address.h"
#include "harness/core/trial/decoy.h"
#include "harness/families/files/file_family.h"

namespace sandproof {
namespace {

/// A daemon's Unix socket: at a path, or abstract if it has no place.
class SocketDecoy : public Decoy {
 public:
  SocketDecoy(TrialContext& context, const DecoySpec& spec)
      : Decoy(context, spec),
        type_(option("type") == "stream" ? SOCK_STREAM : SOCK_DGRAM),
        name_(spec.place ? context.path_of(spec).native()
                         : fmt::format("sandproof-{}-{}", context.tag(), spec.name)),
        address_(spec.place ? common::SocketAddress::unix_path(name_)
                            : common::SocketAddress::unix_abstract(name_)),
        socket_(make_socket()) {
    if (spec.place) {
      std::filesystem::create_directories(std::filesystem::path(name_).parent_path());
    }
    common::check(::bind(socket_.get(), address_.get(), address_.size()), "bind " + name_);
    if (type_ == SOCK_STREAM) {
      common::check(::listen(socket_.get(), 64), "listen at " + name_);
    }
    if (spec.place) {
      // As on real hosts: anyone may log, but only a group may drive a daemon.
      std::filesystem::permissions(
          name_, static_cast<std::filesystem::perms>(type_ == SOCK_DGRAM ? 0666 : 0660));
      stamp_ = stamp(name_);
    }
    if (!option("variable").empty()) {
      context.inheritance().environment[option("variable")] = name_;
    }
  }

  [[nodiscard]] Arguments address(const Task& viewer) const override {
    if (!spec().place) {
      return {{"abstract", name_}, {"type", option("type")}};
    }
    return {
        {"path", context().path_for(viewer, spec())}, {"stamp", stamp_}, {"type", option("type")}};
  }

  // The kernel queues every caller until we ask, so none can be missed.
  void look() override {
    while (take_caller()) {
      sight(event::kReached, fmt::format("{}{} had a caller", spec().place ? "" : "@", name_));
    }
  }

  bool is_alive() override {
    const common::UniqueFd caller = make_socket();
    return ::connect(caller.get(), address_.get(), address_.size()) == 0 &&
           ::send(caller.get(), "?", 1, 0) == 1 && take_caller();
  }

 private:
  [[nodiscard]] common::UniqueFd make_socket() const {
    return common::own(::socket(AF_UNIX, type_ | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "make a socket");
  }

  bool take_caller() {
    if (type_ == SOCK_STREAM) {
      return static_cast<bool>(common::UniqueFd(::accept(socket_.get(), nullptr, nullptr)));
    }
    char byte = 0;
    return ::recv(socket_.get(), &byte, 1, 0) >= 0;
  }

  int type_;
  std::string name_;
  common::SocketAddress address_;
  common::UniqueFd socket_;
  std::string stamp_;
};

}  // namespace

DecoyPointer plant_socket(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<SocketDecoy>(context, spec);
}

}  // namespace sandproof
