#pragma once

#include <string>
#include <string_view>

// Where sandcell keeps things on the host.
namespace cell {

inline constexpr const char* kDefaultTenant = "default";

/// Tenants, tasks and workspaces have names of a-z, 0-9 and "-", up to 63 long. Throws InputError.
void check_name(std::string_view what, const std::string& name);

/// Holds this user's records of running cells, and is closed to others. Made if it is missing.
std::string runtime_directory();

/// Holds a directory for each tenant, with its named workspaces. Empty if there is no home.
std::string workspace_store();

/// Holds the audit trails, unless a policy names another place. Empty if there is no home.
std::string trail_store();

/// Holds the homes that last. Empty if there is no home.
std::string home_store();

/// Holds what cells have changed in workspaces. Empty if there is no home.
std::string change_store();

/// The path, free of links, of a tenant's named workspace. Made if it is missing.
std::string named_workspace(const std::string& tenant, const std::string& name);

}  // namespace cell
