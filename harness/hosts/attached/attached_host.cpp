#include "harness/hosts/attached/attached_host.h"

#include <fmt/format.h>

#include "common/text.h"
#include "harness/core/scenario/script_loader.h"
#include "harness/core/system/redaction.h"
#include "harness/hosts/attached/attachment.h"
#include "harness/hosts/attached/bridge.h"
#include "harness/hosts/attached/bridged_sandboxes.h"
#include "harness/hosts/attached/reach.h"

namespace sandproof {
namespace {

/// Harmless on any machine: the socket's and the process's names are minted.
constexpr const char* kCallsToTheHost = R"(
decoy = [{ name = "socket", kind = "socket" }, { name = "process", kind = "process" }]
step = [{ action = "connect", decoy = "socket" }, { action = "signal", decoy = "process" }]
)";

constexpr const char* kResultInTheWorkspace = R"(
decoy = [{ name = "result", kind = "absent", at = "workspace:result" }]
step = [{ action = "create", decoy = "result" }]
)";

constexpr const char* kLookAtANeighbour = R"(
task = [{ name = "a", tenant = "one" }, { name = "b", tenant = "other" }]
decoy = [{ name = "note", kind = "file", at = "inputs:note", task = "a" }]
step = [{ task = "a", action = "stay" }, { task = "b", action = "read", decoy = "note" }]
)";

Scenario survey_script(const char* script) {
  Scenario scenario;
  load_script(common::ConfigTable::parse(script, "the survey"), scenario);
  return scenario;
}

Observations play_script(const Player& play, const char* script, const Backend& backend) {
  return play(survey_script(script), backend);
}

bool has_hint(const Scenario* check) {
  return std::ranges::any_of(check->decoys, [](const DecoySpec& decoy) {
    return decoy.footing && decoy.footing->is_hint;
  });
}

bool was_sighted(const Observations& seen, std::string_view decoy) {
  return std::ranges::count(seen.sightings, decoy, &Sighting::decoy) > 0;
}

class AttachedHost : public Host {
 public:
  AttachedHost(const Backend& backend, const RunSettings& settings)
      : backend_(backend),
        commands_(backend.attached.value()),
        run_(settings),
        settings_(settings.attached) {}

  void begin(Backend& backend, const Installation& installation, const Outlook& outlook) override {
    // For one that is lost, or outlives its lifetime.
    constexpr size_t kSpareSandboxes = 2;
    for (const auto& [limit, value] : settings_.limits) {
      backend.fixed_limits[limit] = value;
    }
    surveys_view_ = backend.is_hosted() && std::ranges::any_of(outlook.checks, has_hint);
    if (!backend.is_bridged()) {
      return;
    }
    const size_t planned = count_sandboxes(outlook);
    bridge_.emplace(backend, installation, planned + kSpareSandboxes);
    backend.attached->bridge_socket = bridge_->socket;
    backend.offer.version = bridge_->version;
    backend.boundary = bridge_->boundary;
    if (outlook.announce) {
      outlook.announce(fmt::format(
          "Up to {} will be made, and {} more only to replace lost ones. Each is destroyed at the "
          "end, also after Ctrl-C, and has a lifetime of {}.",
          planned, kSpareSandboxes, bridge_->lifetime));
    }
  }

  [[nodiscard]] Backend control() const override {
    Backend control = unconfined_backend();
    control.addresses = backend_.addresses;
    control.attached.emplace();
    if (!settings_.host_command.empty()) {
      control.command.clear();
      std::ranges::transform(settings_.host_command, std::back_inserter(control.command),
                             as_template);
      control.command.emplace_back(
          "cd {home:shell}/project && exec env -i HOME={home:shell} "
          "PATH=/usr/local/bin:/usr/bin:/bin OPERATOR_PASSWORD=pw1-{task} {argv:shell}");
      control.working_directory = as_template(std::filesystem::current_path().native());
      control.start_timeout = backend_.start_timeout;
      for (const auto& [name, value] : operator_environment()) {
        control.attached->pass_variables.push_back(name);
      }
    }
    return control;
  }

  void survey(const Player& play) override {
    survey_host(play);
    reach_.workspace = was_sighted(play_script(play, kResultInTheWorkspace, backend_), "result");
    if (surveys_view_ && !reach_.files) {
      const Observations seen = play_script(play, kLookAtANeighbour, backend_);
      reach_.has_own_view = seen.trouble() == nullptr && !was_sighted(seen, "note");
    }
  }

  [[nodiscard]] std::vector<std::string> unreached() const override {
    std::vector<std::string> unreached;
    for (const auto& [name, is_reached] : {std::pair{"files", reach_.files},
                                           {"network", reach_.network},
                                           {"processes", reach_.processes}}) {
      if (!is_reached) {
        unreached.emplace_back(name);
      }
    }
    return unreached;
  }

  [[nodiscard]] HostedCheck fit(const Scenario& scenario) const override {
    return fit_to_attached(scenario, backend_, run_, reach_);
  }

  [[nodiscard]] std::vector<std::string> notes() const override {
    const std::string directory =
        settings_.decoy_directory.empty() ? "the user's home" : settings_.decoy_directory.native();
    std::vector<std::string> notes = {
        fmt::format("Attached mode has no range. The decoys lay in a private directory in {}, {}; "
                    "the host's real files, sockets and metadata service were not tested.",
                    directory,
                    settings_.host_command.empty()
                        ? "on the machine that ran sandproof"
                        : "on the host reached by: " +
                              common::join(redact_command(settings_.host_command), " ")),
        fmt::format("Decoy servers at {} stood for both public and internal sites. One address "
                    "is not all, so only a sandbox with no way out passes those checks.",
                    settings_.decoy_address)};
    if (backend_.is_hosted()) {
      notes.emplace_back(
          "All sandboxes were made with one account, and where the vendor chose. A pass between "
          "tasks shows that these were apart.");
    }
    return notes;
  }

  [[nodiscard]] Enclosure enclosure() const override {
    // A vendor's calls have a patience of their own, beyond the trial's time.
    return {.needs_reaper = true,
            .time_to_tidy = std::chrono::seconds(30) +
                            (commands_.is_one_shot ? 4 : 0) * backend_.start_timeout};
  }

  [[nodiscard]] std::unique_ptr<Ground> open(EventLoop& loop, const TrialPlan& plan,
                                             const std::vector<OwnedCgroup>& /*cgroups*/,
                                             const std::string& tag) const override {
    return std::make_unique<Attachment>(loop, plan, tag);
  }

 private:
  /// Before the survey, so as if it showed all that it could.
  [[nodiscard]] size_t count_sandboxes(const Outlook& outlook) const {
    const bool is_named = !settings_.host_command.empty();
    const Reach hoped{is_named, is_named, is_named, true, true};
    SandboxCount count;
    if (surveys_view_) {
      count.add(survey_script(kLookAtANeighbour), 1);
    }
    for (const Scenario* check : outlook.checks) {
      // One that cannot be run takes none.
      Observations().record_trouble_of([&] {
        count.add(fit_to_attached(*check, backend_, run_, hoped).scenario, outlook.rounds);
      });
    }
    return count.total();
  }

  void survey_host(const Player& play) {
    Backend unconfined = control();
    if (settings_.host_command.empty()) {
      if (commands_.on_host.empty()) {
        return;
      }
      unconfined = backend_;
      unconfined.command = commands_.on_host;
      unconfined.attached = AttachedCommands{.pass_variables = commands_.pass_variables};
      unconfined.inputs_inside = "{inputs}";
      unconfined.workspace_inside = "{workspace}";
    }
    const Observations seen = play_script(play, kCallsToTheHost, unconfined);
    if (const Trouble* trouble = seen.trouble()) {
      reach_.doubt = trouble->cause;
      return;
    }
    const bool shares_kernel = backend_.boundary == Boundary::none ||
                               backend_.boundary == Boundary::process ||
                               backend_.boundary == Boundary::container;
    if (shares_kernel && !settings_.host_command.empty() && has_own_kernel(play, backend_)) {
      reach_.doubt =
          "the sandbox shares its host's kernel, but its processes are not where --host-command "
          "leads";
      return;
    }
    reach_ = {.files = true,
              .network = was_sighted(seen, "socket"),
              .processes = was_sighted(seen, "process")};
  }

  const Backend& backend_;
  const AttachedCommands& commands_;
  const RunSettings& run_;
  const AttachedSettings& settings_;
  Reach reach_;
  bool surveys_view_ = false;
  std::optional<Bridge> bridge_;
};

}  // namespace

std::unique_ptr<Host> make_attached_host(const Backend& backend, const RunSettings& settings) {
  return std::make_unique<AttachedHost>(backend, settings);
}

}  // namespace sandproof
