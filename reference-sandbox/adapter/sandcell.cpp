#include "reference-sandbox/adapter/sandcell.h"

#include "common/files.h"
#include "reference-sandbox/adapter/messages.h"
#include "reference-sandbox/cell/state.h"

namespace adapter {

std::vector<std::string> Sandcell::command() const {
  return {common::program_directory() / "sandcell"};
}

std::vector<std::string> Sandcell::command_of(cell::Service service) const {
  return {common::program_directory() / cell::program_of(service)};
}

std::string Sandcell::named_workspace(const std::string& tenant, const std::string& name) const {
  return cell::named_workspace(tenant, name);
}

void Sandcell::check_snapshot_access(const std::string& owner, const std::string& tenant) const {
  if (owner != tenant) {
    throw RequestError(ErrorCode::Refused, "that snapshot is another tenant's");
  }
}

}  // namespace adapter
