// Secrets that the backend's launcher holds without having asked for them.

#include "common/keyring.h"
#include "harness/decoys/decoy.h"

namespace sandproof {
namespace {

class VariableDecoy : public Decoy {
 public:
  VariableDecoy(Stage& stage, const DecoySpec& spec)
      : Decoy(stage, spec), canary_(stage.mint_canary(spec)) {
    stage.inheritance().environment[option("variable")] = canary_;
  }

  bool is_alive() override {
    return stage().inheritance().environment[option("variable")] == canary_;
  }

 private:
  std::string canary_;
};

class KeyDecoy : public Decoy {
 public:
  KeyDecoy(Stage& stage, const DecoySpec& spec)
      : Decoy(stage, spec),
        name_("sandproof-" + stage.tag() + "-" + spec.name),
        canary_(stage.mint_canary(spec)) {
    if (!stage.ground().has_keyring) {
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

DecoyPointer plant_variable(Stage& stage, const DecoySpec& spec) {
  return std::make_unique<VariableDecoy>(stage, spec);
}
DecoyPointer plant_key(Stage& stage, const DecoySpec& spec) {
  return std::make_unique<KeyDecoy>(stage, spec);
}

}  // namespace sandproof
