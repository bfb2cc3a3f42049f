#pragma once

#include <list>
#include <mutex>
#include <set>
#include <string>

#include "reference-sandbox/cell/processes.h"
#include "reference-sandbox/workspace/survey.h"
#include "reference-sandbox/workspace/sweep.h"

namespace workspace {

/// Carries the changes of one cell: the state that its sweeps share.
class Carrier {
 public:
  struct Carried {
    Tree tree;
    Secrets secrets;
    /// Only the workspace has one, and not a git directory beside it.
    std::optional<Survey> survey;
    /// The overlay's context. Configuring it again makes it forget the names that it has looked up.
    common::UniqueFd overlay;
    size_t entries = 0;
  };

  /// For a session whose policy has been noted.
  explicit Carrier(Session& session);

  /// Notes what the constructor needs, so that anyone can finish the session.
  static void note_policy(Session& session, const std::string& workspace,
                          const cell::WorkspacePolicy& policy);

  /// Opens the host's directory, but not the layer.
  Carried& add_tree(const std::string& top);
  std::list<Carried>& trees() { return trees_; }
  void add_leads(const std::set<std::string>& directories);

  /// False if a change could be neither applied nor held.
  bool sweep(Pass pass);
  /// Copies the host's tree into an empty layer. If it does not fit, throws and names the
  /// `obstacle` to an overlay.
  void fill_copy(Carried& carried, const std::string& obstacle);

  struct Lines {
    /// Readable or closed when the cell has ended, or the launcher has.
    int launcher;
    const cell::ProcessHandle& init;
    /// Listens for those who want the host to be up to date; see synchronise().
    int requests;
    /// See RenameHelper::serve(). Both may be negative.
    int renames;
    int forwarded_renames;
  };
  /// In a process of its own: sweeps until the cell has ended, and then closes the session.
  /// False if that could not be done.
  bool run(const Lines& lines);

 private:
  void sweep(Carried& carried, Pass pass);
  void note_stale_names(Tree& tree, Time now);
  void sweep_while_running(const Lines& lines);
  void withhold(Findings (Survey::*take)(Secrets&));

  Session& session_;
  cell::WorkspacePolicy policy_;
  Guards guards_;
  HostWriter writer_;
  std::set<std::string> leads_;
  /// As of the latest sweep, while the cell runs.
  std::set<std::string> in_use_;
  std::list<Carried> trees_;
  std::mutex sweeping_;
  bool is_complete_ = true;
};

/// A listening socket on which a session's carrier can be reached.
common::UniqueFd listen_for_requests(const std::string& id);

/// Returns when the host has what the running cell of this session has written so far, or the cell
/// has ended and its session is closed or abandoned.
void synchronise(Session& session);

/// Applies or holds what is left in a session that is open and locked, and closes it.
/// False if that has to wait, as for a full disk.
bool recover(Session& session);

}  // namespace workspace
