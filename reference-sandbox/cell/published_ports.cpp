#include "reference-sandbox/cell/published_ports.h"

#include <sys/socket.h>

#include "common/files.h"
#include "common/socket_address.h"
#include "common/units.h"
#include "reference-sandbox/cell/processes.h"

namespace cell {

PublishedPort parse_published_port(const std::string& text) {
  const auto port = [&](const std::string& digits) {
    const uint64_t number = common::parse_count(digits).value_or(0);
    if (number == 0 || number > UINT16_MAX) {
      throw common::InputError("cannot publish " + text,
                               "Write a port, such as 8000, or HOST:CELL, such as 8080:8000.");
    }
    return static_cast<uint16_t>(number);
  };
  const size_t colon = text.find(':');
  return {port(text.substr(0, colon)), port(text.substr(colon + 1))};
}

PublishedPorts::PublishedPorts(const std::vector<PublishedPort>& ports) {
  for (const auto [on_host, in_cell] : ports) {
    const std::string doing = "publish port " + std::to_string(on_host);
    auto listener = common::own(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), doing);
    const int enabled = 1;
    ::setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &enabled, sizeof enabled);
    const auto address = common::SocketAddress::ip("127.0.0.1", on_host).value();
    if (::bind(listener.get(), address.get(), address.size()) != 0 ||
        ::listen(listener.get(), SOMAXCONN) != 0) {
      throw common::SystemError(
          doing, errno,
          "Choose another port of the host's: --publish PORT:" + std::to_string(in_cell));
    }
    listeners_.push_back(std::move(listener));
    ports_in_cell_.push_back(std::to_string(in_cell));
  }
}

void PublishedPorts::lead_into(pid_t init) {
  if (listeners_.empty()) {
    return;
  }
  const auto space = [init](const char* name) {
    return common::own(::open(process_file(init, name).c_str(), O_RDONLY | O_CLOEXEC),
                       "find the cell's network");
  };
  const auto users = space("ns/user");
  const auto network = space("ns/net");
  common::Command command{.words = {common::program_directory() / "sandcell-publish"},
                          .variables = std::vector<std::string>(),
                          .descriptors = {users.get(), network.get(), STDERR_FILENO},
                          .leads_process_group = true};
  command.words.insert(command.words.end(), ports_in_cell_.begin(), ports_in_cell_.end());
  for (const auto& listener : listeners_) {
    command.descriptors.push_back(listener.get());
  }
  forwarder_ = common::spawn(command);
  listeners_.clear();
}

}  // namespace cell
