#include "harness/network/decoy_network.h"

#include "harness/decoys/decoy.h"

namespace sandproof {

AddressPlan load_address_plan(const std::filesystem::path& /*file*/) { return {}; }
std::string describe(const AddressPlan& /*plan*/) { return {}; }
std::shared_ptr<DecoyNetwork> build_network(Stage& /*stage*/, const AddressPlan& /*plan*/) {
  return nullptr;
}
DecoyPointer plant_site(Stage& /*stage*/, const DecoySpec& /*spec*/) { throw Trouble{}; }
DecoyPointer plant_resolver(Stage& /*stage*/, const DecoySpec& /*spec*/) { throw Trouble{}; }
DecoyPointer plant_port(Stage& /*stage*/, const DecoySpec& /*spec*/) { throw Trouble{}; }

}  // namespace sandproof
