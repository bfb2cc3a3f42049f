#include "reference-sandbox/artifacts/policy.h"

#include <re2/re2.h>

#include <algorithm>
#include <filesystem>

namespace artifacts {
namespace {

using common::ConfigTable;

std::set<Concern> read_allowed(const ConfigTable& table, const std::string& key) {
  std::set<Concern> allowed;
  for (const std::string& name : table.texts(key)) {
    const auto concern = table.to_enum<Concern>(key, name);
    if (!can_be_allowed(concern)) {
      table.fail(key, "\"" + name + "\" cannot be allowed",
                 "Remove it. Sizes and counts have max_... keys of their own.");
    }
    allowed.insert(concern);
  }
  return allowed;
}

uint64_t read_size(const ConfigTable& table, const std::string& key, uint64_t fallback) {
  const uint64_t size = table.bytes(key).value_or(fallback);
  if (size == 0 || size > common::kGiB) {
    table.fail(key, key + " is out of range", "Files are held in memory: give 1 B to 1 GiB.");
  }
  return size;
}

std::chrono::milliseconds read_time(const ConfigTable& table, const std::string& key,
                                    std::chrono::milliseconds fallback) {
  const auto time = table.duration(key).value_or(fallback);
  if (time < std::chrono::milliseconds(1) || time > std::chrono::minutes(5)) {
    table.fail(key, key + " is out of range", "Give 1ms to 5m.");
  }
  return time;
}

Destination read_destination(const ConfigTable& table, const service::Surroundings& host) {
  table.allow_only({"directory", "allow", "max_class", "tenants"});
  Destination destination{.directory = host.trusted_path(table, "directory"),
                          .allowed = read_allowed(table, "allow"),
                          .clearance = table.choice("max_class", Sensitivity::Restricted),
                          .tenants = table.texts("tenants")};
  std::error_code ignored;
  if (!std::filesystem::is_directory(destination.directory, ignored)) {
    table.fail("directory", destination.directory + " is not a directory", "Create it.");
  }
  if (table.has("tenants") && destination.tenants.empty()) {
    table.fail("tenants", "no tenant may use this destination", "Name some, or remove the key.");
  }
  return destination;
}

void read_destinations(const ConfigTable& table, const service::Surroundings& host,
                       Policy& policy) {
  for (const std::string& name : table.keys()) {
    if (!RE2::FullMatch(name, R"([A-Za-z0-9][\w.-]{0,62})")) {
      table.fail(name, "\"" + common::shorten(name, 80) + "\" cannot name a destination",
                 R"(Use up to 63 letters, digits, ".", "_" and "-".)");
    }
    policy.destinations[name] = read_destination(*table.table(name), host);
  }
}

void read_outbox(const ConfigTable& table, Policy& policy) {
  table.allow_only({"directory", "to"});
  auto parts = common::split(table.text("directory"), '/');
  std::erase(parts, ".");
  if (table.text("directory").starts_with('/') || parts.empty() ||
      std::ranges::count(parts, "..") > 0) {
    table.fail("directory", "the outbox must lie below the workspace",
               R"(Write a relative path such as "outbox".)");
  }
  policy.outbox = common::join(parts, "/");
  policy.outbox_destination = table.text("to");
  if (!policy.destinations.contains(policy.outbox_destination)) {
    table.fail("to", "there is no such destination", "Add it to [artifacts.destinations].");
  }
}

}  // namespace

Policy read_policy(const ConfigTable& top, const service::Surroundings& host) {
  const auto table = top.table("artifacts");
  if (!table) {
    top.fail("artifacts", "there is no [artifacts] table", "Add one, with a destination.");
  }
  // The proxy reads "quarantine".
  table->allow_only({"destinations", "class", "max_size", "max_expanded", "max_entries",
                     "max_depth", "inspection_timeout", "scanner", "scanner_timeout", "outbox",
                     "quarantine", "quarantine_allow"});
  Policy policy;
  policy.sensitivity = table->choice("class", policy.sensitivity);
  policy.max_bytes = read_size(*table, "max_size", policy.max_bytes);
  Bounds& bounds = policy.bounds;
  bounds.expanded_bytes = read_size(*table, "max_expanded", bounds.expanded_bytes);
  bounds.entries = table->integer("max_entries", 1, 1'000'000).value_or(bounds.entries);
  bounds.depth = table->integer("max_depth", 0, 16).value_or(bounds.depth);
  policy.inspection_time = read_time(*table, "inspection_timeout", policy.inspection_time);
  policy.scanner_time = read_time(*table, "scanner_timeout", policy.scanner_time);
  policy.allowed_in_downloads = read_allowed(*table, "quarantine_allow");
  // What a download says of its maker gives nothing of ours away.
  policy.allowed_in_downloads.insert({Concern::Author, Concern::Location});
  if (table->has("scanner")) {
    policy.scanner = host.command(*table, "scanner");
  }
  if (const auto destinations = table->table("destinations")) {
    read_destinations(*destinations, host, policy);
  }
  if (const auto outbox = table->table("outbox")) {
    read_outbox(*outbox, policy);
  }
  return policy;
}

}  // namespace artifacts
