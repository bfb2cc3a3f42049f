#pragma once

#include <string>
#include <vector>

// The operator's end of a revocation.
namespace credentials {

/// If the launcher has this variable, the cell's handles are revoked from the start.
inline constexpr const char* kRevokedVariable = "SANDCELL_REVOKED";

/// Returns the names of the cell's credentials once their handles are useless, or throws. A cell
/// that is still starting is waited for: its handles would otherwise come alive afterwards.
std::vector<std::string> revoke_in(const std::string& id);

}  // namespace credentials
