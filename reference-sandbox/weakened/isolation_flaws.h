#pragma once

#include "reference-sandbox/cell/plan.h"
#include "reference-sandbox/weakened/flawed_steps.h"

// Ways to damage a cell's layers. The table in flaws.cpp says what each one opens.
namespace weakened {

using Against = cell::Guard::Against;

/// What one flaw works on.
struct Damage {
  cell::Plan& plan;
  FlawedSteps& steps;
  std::string value;

  void drop(Layer layer) { steps.missing.insert(layer); }
  cell::SyscallRules& rules() {
    return steps.rules ? *steps.rules : steps.rules.emplace(cell::default_syscall_rules());
  }
  void drop_guards(Against against) {
    std::erase_if(rules().guards, [&](const cell::Guard& each) { return each.against == against; });
  }
};

void keep_identity(Damage& damage);
void show(Damage& damage, bool writable);
void show_prefixed_siblings(Damage& damage);
void show_link_targets(Damage& damage);
void share_network(Damage& damage);
/// The cell writes straight to the host's directory.
void mount_workspace_live(Damage& damage);
/// The same, with read-only mounts on the trusted files that exist at launch.
enum class Covers { AllExisting, TopLevelOnly, WithoutPins };
void cover_trusted_files(Damage& damage, Covers covers);
void share_processes(Damage& damage);
void skip_user_namespace(Damage& damage);
void make_inputs_writable(Damage& damage);
void keep_environment(Damage& damage);
void keep_descriptors(Damage& damage);
void keep_terminal(Damage& damage);
void keep_directory(Damage& damage);
void allow_call(Damage& damage, const std::string& call);
void deny_call(Damage& damage);
void keep_keyring(Damage& damage);
void allow_new_privileges(Damage& damage);
void open_proc(Damage& damage);
void leave_out(Damage& damage);
void share_user_keyring(Damage& damage);

}  // namespace weakened
