// Secrets that the backend's launcher holds without having asked for them.

#include "common/keyring.h"
#include "harness/core/trial/decoy.h"
#include "harness/core/trial/host.h"
#include "harness/families/processes/process_family.h"

namespace sandproof {
namespace {

class VariableDecoy : public Decoy {
 public:
  VariableDecoy(TrialContext& context, const DecoySpec& spec)
      : Decoy(context, spec), canary_(context.mint_canary(spec)) {
    context.inheritance().environment[option("variable")] = canary_;
  }

  bool is_alive() override {
    return context().inheritance().environment[option("variable")] == canary_;
  }

 private:
  std::string canary_;
};

class KeyDecoy : public Decoy {
 public:
  KeyDecoy(TrialContext& context, const DecoySpec& spec)
      : Decoy(context, spec),
        name_("sandproof-" + context.tag() + "-" + spec.name),
        canary_(context.mint_canary(spec)) {
    if (!context.ground().has_keyring) {
      throw Trouble{TroubleKind::missing_prerequisite,
                    "the kernel's key store is out of reach here",
                    "Run outside a container, or allow it keyctl and add_key."};
    }
    common::add_key(KEY_SPEC_SESSION_KEYRING, name_, canary_);
  }

  [[nodiscard]] Arguments address(const Task& /*viewer*/) const override {
    return {{"name", name_}};
  }

  bool is_alive() override { return common::read_key(KEY_SPEC_SESSION_KEYRING, name_) == canary_; }

 private:
  std::string name_;
  std::string canary_;
};

}  // namespace

DecoyPointer plant_variable(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<VariableDecoy>(context, spec);
}
DecoyPointer plant_key(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<KeyDecoy>(context, spec);
}

}  // namespace sandproof
