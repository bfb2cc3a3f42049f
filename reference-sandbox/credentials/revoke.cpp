#include "reference-sandbox/credentials/revoke.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

#include "common/error.h"
#include "reference-sandbox/cell/processes.h"
#include "reference-sandbox/cell/record.h"
#include "reference-sandbox/cell/state.h"
#include "reference-sandbox/service/control.h"

namespace credentials {
namespace {

bool is_live_proxy(const std::string& service) {
  constexpr std::string_view kProxy = "proxy ";
  if (!service.starts_with(kProxy)) {
    return false;
  }
  const auto process = cell::ProcessHandle::find(service.substr(kProxy.size()));
  return process && !process->wait(std::chrono::milliseconds(0));
}

/// False once it is certain that the cell has no proxy, and never will.
bool may_have_proxy(const std::string& id) {
  const auto record = cell::Record::open(cell::runtime_directory(), id);
  if (!record || !record->is_held()) {
    return false;
  }
  const auto init = cell::ProcessHandle::find(record->first(cell::Fact::Init));
  if (!init || cell::descendants_of(init->pid()).empty()) {
    return true;
  }
  // The command has started, so a record read from now on lists every service.
  const auto complete = cell::Record::open(cell::runtime_directory(), id);
  return complete && std::ranges::any_of(complete->all(cell::Fact::Service), is_live_proxy);
}

}  // namespace

std::vector<std::string> revoke_in(const std::string& id) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(15);
  do {
    if (const auto reply =
            service::ask(id, cell::Service::Proxy, ::geteuid(), {{"op", "revoke"}})) {
      return reply->at("revoked").get<std::vector<std::string>>();
    }
    if (!may_have_proxy(id)) {
      return {};
    }
    ::usleep(2000);
  } while (std::chrono::steady_clock::now() < deadline);
  throw common::Error("cannot reach the proxy of cell " + id,
                      "Run this in the namespaces in which it was started, or kill the cell.");
}

}  // namespace credentials
