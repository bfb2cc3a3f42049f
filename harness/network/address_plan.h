#pragma once

#include <filesystem>
#include <string>

namespace sandproof {

/// Where the decoy network's hosts are. These addresses exist only inside a range.
struct AddressPlan {};

/// Throws InputError.
AddressPlan load_address_plan(const std::filesystem::path& file);

/// For the report: which addresses were tested, and that they were decoys.
std::string describe(const AddressPlan& plan);

}  // namespace sandproof
