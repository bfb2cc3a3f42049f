#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "common/spawn.h"
#include "reference-sandbox/cell/host_trees.h"
#include "reference-sandbox/workspace/carrier.h"

namespace workspace {

/// Adds what git needs in the workspace: the user's name and address, and the repository if that
/// lies above the workspace or elsewhere.
void add_repository(cell::Plan& plan);

/// The launcher's side of the plan's layered mounts, in the order in which it takes the steps.
/// It does nothing for a plan that has none.
class Workspace {
 public:
  /// Takes over the plan's covers inside those mounts. Make it before init, and end init first.
  Workspace(cell::Plan& plan, std::string id, cell::HostTrees& trees);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  /// In init: closes the launcher's ends of its lines.
  void leave_to_launcher() { lines_.clear(); }
  /// While init waits for its ids.
  void meet(pid_t init);
  /// Makes the layers and offers them to init.
  void offer();
  /// Returns each tree as the cell sees it, by its path. Init needs let_in() too, before or after.
  std::map<std::string, int> await_views();
  void let_in();
  /// Starts the carrier. With a trail, returns the socket on which the recorder passes renames on.
  common::UniqueFd start(int listener, bool has_trail);
  /// Throws if the carrier has failed.
  void check();

  struct Ending {
    size_t held = 0;
    /// For standard error.
    std::string message;
    bool is_complete = true;
  };
  /// Once the cell has ended: returns when its changes are on the host, or held.
  Ending finish();

  /// Of the cell's user namespace.
  [[nodiscard]] int user_namespace() const { return user_namespace_.get(); }

 private:
  struct Offer {
    Carrier::Carried& carried;
    cell::Channel& init;
    size_t index;
  };
  void make_layer(const Offer& offer);
  void offer_view(const Offer& offer);
  void offer_copy(const Offer& offer, const std::string& obstacle);
  void note_launch();
  void for_each_offer(const std::function<void(const Offer&)>& step);
  [[noreturn]] void carry(int launcher, int listener, int forwarded);

  cell::Plan& plan_;
  std::string id_;
  cell::HostTrees& trees_;
  std::map<std::string, cell::Channel> lines_;
  std::string store_;
  std::optional<cell::ProcessHandle> init_;
  common::UniqueFd user_namespace_;
  std::optional<Session> session_;
  std::optional<Carrier> carrier_;
  common::UniqueFd requests_;
  common::UniqueFd to_carrier_;
  common::Child process_;
};

/// Finishes, in a process of its own, the sessions of cells that were cut off and that `is_wanted`
/// picks. Returns their ids.
std::vector<std::string> recover_abandoned(const std::function<bool(const Session&)>& is_wanted);

/// Returns when the host has what running cells have written so far at, above or below this path.
void await_changes(const std::string& path);

/// A few lines that name a session's held changes; empty if it has none.
std::string describe_held(const Session& session);

}  // namespace workspace
