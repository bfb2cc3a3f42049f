#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/cgroup_paths.h"
#include "common/unique_fd.h"
#include "harness/core/system/seal.h"

namespace sandproof {

/// A cgroup that we made, removed with this object.
class OwnedCgroup {
 public:
  /// Throws SystemError if it cannot be made.
  OwnedCgroup(const common::OwnCgroup& parent, const std::string& name);
  OwnedCgroup(OwnedCgroup&& other) noexcept;
  OwnedCgroup& operator=(OwnedCgroup&&) = delete;
  ~OwnedCgroup();

  [[nodiscard]] const common::OwnCgroup& place() const { return place_; }

 private:
  common::OwnCgroup place_;
};

/// One run's cgroups, below those that the harness was started in. There are none where this user
/// may make none. Making them also removes what a killed run left.
class RunCgroups {
 public:
  RunCgroups();
  RunCgroups(const RunCgroups&) = delete;
  RunCgroups& operator=(const RunCgroups&) = delete;
  ~RunCgroups();

  /// Container runtimes that root starts insist on every v1 hierarchy; for others, those are a
  /// cost.
  enum class Hierarchies { limiting, all };
  /// A subtree for one range, in each of those hierarchies.
  std::vector<OwnedCgroup> make_for_range(Seal seal = {},
                                          Hierarchies hierarchies = Hierarchies::limiting);
  /// Which of the memory, pids and cpu controllers a range gets.
  [[nodiscard]] const std::vector<std::string>& controllers() const { return controllers_; }

 private:
  void claim(const common::OwnCgroup& own);
  void hand_down_v2(const common::OwnCgroup& own, const std::filesystem::path& ours);

  /// Held while the run lives, which is how a later run tells ours from debris.
  std::vector<common::UniqueFd> locks_;
  std::vector<OwnedCgroup> roots_;
  std::vector<std::string> controllers_;
  /// The delegated v2 cgroup that the harness stepped out of, to be put back as it was.
  std::filesystem::path vacated_;
  size_t ranges_ = 0;
  /// They come first among the roots.
  size_t limiting_roots_ = 0;
  /// Those that are claimed only when a range needs them.
  std::vector<common::OwnCgroup> unclaimed_;
};

/// Moves the calling process in. It can then make the cgroups the root of a cgroup namespace.
void join_cgroups(const std::vector<OwnedCgroup>& cgroups);

/// Lets this user make cgroups below them, and move processes among those.
void hand_over_cgroups(const std::vector<OwnedCgroup>& cgroups, uid_t user);

/// Kills every process in the cgroup and below it.
void empty_cgroup(const std::filesystem::path& directory);

/// Once in that namespace: mounts the hierarchies at `directory`, as a host would.
void mount_cgroups(const std::vector<OwnedCgroup>& cgroups, const std::filesystem::path& directory);

}  // namespace sandproof
