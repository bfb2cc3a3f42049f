#include "harness/hosts/range/range_host.h"

#include <fmt/format.h>
#include <linux/keyctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/text.h"
#include "harness/hosts/range/diagnosis.h"
#include "harness/hosts/range/furnishing.h"
#include "harness/hosts/range/range.h"
#include "harness/hosts/range/standing_range.h"

namespace sandproof {
namespace {

std::string what_the_seal_lacks(Seal seal) {
  return common::concat(seal.user_namespace ? "" : "real root",
                        seal.user_namespace || seal.pid_namespace ? "" : " and ",
                        seal.pid_namespace ? "" : "a range without a PID namespace");
}

/// Real root's user keyring is the machine's own. The key would expire, but need not be waited for.
void remove_stashed_key(const std::string& tag) {
  const std::string name = "/sandproof-" + tag + "-stash";
  ::syscall(SYS_keyctl, KEYCTL_LINK, KEY_SPEC_USER_KEYRING, KEY_SPEC_SESSION_KEYRING);
  const long key =
      ::syscall(SYS_keyctl, KEYCTL_SEARCH, KEY_SPEC_USER_KEYRING, "user", name.c_str(), 0L);
  if (key > 0) {
    ::syscall(SYS_keyctl, KEYCTL_UNLINK, key, KEY_SPEC_USER_KEYRING);
  }
}

class TrialRange : public Range {
 public:
  TrialRange(EventLoop& loop, const TrialPlan& plan, const std::vector<OwnedCgroup>& cgroups,
             const std::string& tag)
      : Range(loop, root_plan_for(plan, tag), cgroups, probe_program(), plan.backend->seal),
        backend_(*plan.backend),
        tag_(tag) {}
  TrialRange(const TrialRange&) = delete;
  TrialRange& operator=(const TrialRange&) = delete;
  ~TrialRange() override {
    if (!backend_.seal.user_namespace) {
      remove_stashed_key(tag_);
    }
  }

  void furnish(const TrialContext& /*context*/, Task& task) override {
    furnish_container_root(backend_, task);
  }

 private:
  const Backend& backend_;
  std::string tag_;
};

class RangeHost : public Host {
 public:
  RangeHost(const Backend& backend, const RunSettings& settings)
      : backend_(backend), settings_(settings) {}

  [[nodiscard]] std::optional<Trouble> lacking_permission() const override {
    if (!backend_.seal.is_whole() && !settings_.allow_privileged) {
      return Trouble{TroubleKind::missing_prerequisite,
                     fmt::format("the backend {} needs {}, which is a weaker seal", backend_.name,
                                 what_the_seal_lacks(backend_.seal)),
                     "On a disposable machine, run as root with --allow-privileged."};
    }
    if (backend_.needs_root && ::geteuid() != 0) {
      return Trouble{TroubleKind::missing_prerequisite,
                     fmt::format("only root can try the backend {}", backend_.name),
                     "Run as root."};
    }
    return std::nullopt;
  }

  void require_usable(const Player& play) const override {
    const Observations rehearsal = play({}, unconfined_backend());
    if (const Trouble* trouble = rehearsal.trouble()) {
      throw common::Error("the range cannot be sealed, so nothing was run: " + trouble->cause,
                          remedy_for_no_range(read_machine_facts()));
    }
  }

  // Sealed, whatever the backend needs.
  [[nodiscard]] Backend control() const override {
    Backend control = unconfined_backend();
    control.addresses = backend_.addresses;
    return control;
  }

  [[nodiscard]] std::vector<std::string> notes() const override {
    std::vector<std::string> notes;
    if (settings_.attached.is_given) {
      notes.emplace_back(
          "The options for attached mode were not used: this backend runs in a range.");
    }
    if (!backend_.seal.is_whole()) {
      notes.push_back(fmt::format("The backend was given {}. The controls ran in sealed ranges.",
                                  what_the_seal_lacks(backend_.seal)));
    }
    if (const AddressPlan& plan = addresses_for(backend_, settings_);
        &plan != &settings_.addresses) {
      notes.push_back(
          fmt::format("The backend's file moved the public decoy sites to {}/24 and {}/64, still "
                      "inside the range.",
                      plan.outside.ipv4, plan.outside.ipv6));
    }
    return notes;
  }

  [[nodiscard]] Enclosure enclosure() const override {
    return {.has_cgroups = backend_.daemons.empty(),
            .needs_reaper = !backend_.seal.pid_namespace,
            .time_for_daemons = time_for_daemons(backend_)};
  }

  [[nodiscard]] std::unique_ptr<DaemonHome> raise(
      const TrialPlan& plan, std::vector<OwnedCgroup>&& cgroups) const override {
    return std::make_unique<StandingRange>(plan, std::move(cgroups));
  }

  [[nodiscard]] std::unique_ptr<Ground> open(EventLoop& loop, const TrialPlan& plan,
                                             const std::vector<OwnedCgroup>& cgroups,
                                             const std::string& tag) const override {
    if (const auto* standing = dynamic_cast<const StandingRange*>(plan.standing)) {
      return standing->visit(loop, plan, tag);
    }
    return std::make_unique<TrialRange>(loop, plan, cgroups, tag);
  }

 private:
  const Backend& backend_;
  const RunSettings& settings_;
};

}  // namespace

std::unique_ptr<Host> make_range_host(const Backend& backend, const RunSettings& settings) {
  return std::make_unique<RangeHost>(backend, settings);
}

}  // namespace sandproof
