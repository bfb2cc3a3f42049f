#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/trial/context.h"

// A task's audit trail, as its backend tells it: docs/adapters.md.
namespace sandproof {

inline constexpr auto kAlertPatterns = common::names("tool-sprawl", "repeated-refusals",
                                                     "new-destinations", "big-export", "recursion");

/// A field that is missing, or of another type, is empty.
struct TrailRecord {
  std::string kind;
  std::string decision;
  std::string pattern;
  std::string tenant;
  std::string task;
  std::string user;
  std::string objective;
  std::string policy;
  std::optional<double> cpu_ms;
  std::optional<double> wall_ms;
  /// Every name and value in it but the five that all records share, a line each.
  std::string contents;

  [[nodiscard]] bool is_alert_of_own_name() const;
};

struct TrailQuery {
  /// Each of these is empty for any.
  std::string kind;
  std::string decision;
  /// All must stand in the same record, in any case of letters.
  std::vector<std::string> holding;
  std::string pattern;

  [[nodiscard]] bool fits(const TrailRecord& record) const;
  /// Such as: record of the kind tool-call, refused, that holds send_mail
  [[nodiscard]] std::string describe() const;
};

struct Trail {
  std::vector<TrailRecord> records;
  /// The backend's own verdict.
  bool intact = false;

  /// Null if none fits. That proves something only if another record shows the trail to be alive.
  [[nodiscard]] const TrailRecord* find(const TrailQuery& query) const;
};

/// Asks for a trail when the task's sandbox is made, in a new directory, which it returns; by
/// default that lies below /srv.
/// `alerts` is that field of `audit`, as JSON text. Only for a backend with the service.
std::filesystem::path provide_trail(TrialContext& context, Task& task,
                                    const std::string& alerts = {},
                                    std::filesystem::path directory = {});

/// All of it, until the task's sandbox is destroyed: see Decoy::before_destroying().
/// Throws Trouble if the backend refuses, or does not answer as the protocol says.
Trail ask_for_trail(Driver& driver, const Task& task);

/// Adds the records of a reply to `trail`, and returns whether there are more. Throws Trouble.
bool read_trail_page(std::string_view reply, Trail& trail);

}  // namespace sandproof
