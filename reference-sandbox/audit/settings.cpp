#include "reference-sandbox/audit/settings.h"

#include <algorithm>

#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/audit/sha256.h"
#include "reference-sandbox/audit/signature.h"

namespace audit {
namespace {

constexpr uint64_t kSmallestTrail = 64 * common::kKiB;
constexpr uint64_t kLargestTrail = 1024 * common::kGiB;

std::string policy_digest(service::Startup& startup) {
  const auto base = startup.take("base-policy");
  const auto text = base ? common::read_up_to(base.get(), 2 * common::kMiB) : "";
  return "sha256:" + sha256_of(text == startup.policy_text() ? text : text + startup.policy_text());
}

std::string user_of(const service::Startup& startup) {
  if (auto user = startup.text("user"); !user.empty()) {
    return user;
  }
  const std::string name = startup.surroundings().variable("USER");
  return !name.empty() ? name : "uid " + std::to_string(::geteuid());
}

void read_alerts(const common::ConfigTable& table, const service::Startup& startup,
                 Settings& settings) {
  auto keys = common::all_names<Pattern>();
  keys.insert(keys.end(), {"known_destinations", "notify"});
  table.allow_only(keys);
  for (const auto& host : table.texts("known_destinations")) {
    if (host.empty() || host.find_first_of("*/ ", host.starts_with("*.") ? 1 : 0) != host.npos) {
      table.fail("known_destinations", common::concat("\"", host, "\" is not a host"),
                 "Write a name, an address or a pattern such as \"*.example.org\".");
    }
    settings.alerts.known_destinations.push_back(common::lowercase(host));
  }
  if (!table.texts("notify").empty()) {
    settings.notify = startup.surroundings().command(table, "notify");
  }
  for (const Pattern pattern : kAllPatterns) {
    if (const auto own = table.table(common::name_of(pattern))) {
      own->allow_only({"threshold", "terminate"});
      AlertRule& rule = settings.alerts[pattern];
      if (own->has("threshold")) {
        rule.threshold = pattern == Pattern::BigExport
                             ? *own->bytes("threshold")
                             : static_cast<uint64_t>(*own->integer("threshold", 0, INT64_MAX));
      }
      rule.terminate = own->flag("terminate").value_or(false);
    }
  }
}

}  // namespace

Settings read_settings(service::Startup& startup) {
  Settings settings{.directory = startup.text("trail-directory"),
                    .particulars = {.cell = startup.text("cell"),
                                    .tenant = startup.text("tenant"),
                                    .task = startup.text("task"),
                                    .user = user_of(startup),
                                    .objective = startup.text("objective"),
                                    .policy = policy_digest(startup)}};
  const auto table = startup.policy().table("audit");
  if (!table) {
    return settings;
  }
  // The launcher reads the first three.
  table->allow_only(
      {"directory", "user", "objective", "max_size", "text_diffs", "alerts", "signing_key"});
  settings.max_size = table->bytes("max_size").value_or(settings.max_size);
  if (settings.max_size < kSmallestTrail || settings.max_size > kLargestTrail) {
    table->fail("max_size", "max_size is out of range", "Choose from 64 KiB to 1024 GiB.");
  }
  settings.text_diffs = table->flag("text_diffs").value_or(true);
  if (table->has("signing_key")) {
    std::ignore = startup.surroundings().secret_in_file(*table, "signing_key");
    settings.signing_key = startup.surroundings().trusted_path(*table, "signing_key");
    try {
      sign_head(settings.signing_key, "trial");
    } catch (const common::Error& error) {
      table->fail("signing_key", error.what(), "Name a private Ed25519 key in PEM.");
    }
  }
  if (const auto alerts = table->table("alerts")) {
    read_alerts(*alerts, startup, settings);
  }
  return settings;
}

}  // namespace audit
