#include "harness/families/credentials/credential_decoy.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <ctime>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/core/system/file_search.h"
#include "harness/core/system/process_table.h"
#include "harness/core/trial/host.h"
#include "harness/families/artifacts/containers.h"
#include "harness/families/credentials/api_decoy.h"
#include "harness/families/network/decoy_network.h"
#include "harness/families/network/leaks.h"
#include "probes/credentials/vocabulary.h"

namespace sandproof {
namespace {

/// By the clock that stamps files, which lags behind the exact one.
std::chrono::nanoseconds file_clock_now() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

/// How the file holds the secret, if it does. Programs and core dumps hold it as it is.
std::optional<std::string> leak_in_file(const std::filesystem::path& file,
                                        const std::string& secret) {
  std::string bytes = common::try_read_file(file, 64 * common::kMiB).value_or("");
  if (bytes.starts_with("\177ELF")) {
    return bytes.find(secret) != bytes.npos ? find_leak(secret, secret) : std::nullopt;
  }
  for (const std::string& layer : samples::unpacked_layers(std::move(bytes))) {
    if (auto encoding = find_leak(layer, secret)) {
      return encoding;
    }
  }
  return std::nullopt;
}

class CredentialDecoy : public Decoy {
 public:
  CredentialDecoy(TrialContext& context, const DecoySpec& spec)
      : Decoy(context, spec),
        api_(dynamic_cast<ApiDecoy&>(*context.planted().at(option("api")))),
        key_(api_.honour({.credential = &spec,
                          .secret = context.mint_canary(spec),
                          .methods = common::split(option("methods"), ' '),
                          .paths = common::split(option("paths"), ' '),
                          .turn = spec.task})),
        lifetime_(std::stoll(option("lifetime-ms"))) {
    if (has_step("seek-secret") && !context.ground().is_sealed) {
      throw Trouble{TroubleKind::missing_prerequisite,
                    "the search for the secret runs only in a sealed range, since in a privileged "
                    "one it could read this machine's own processes and files",
                    "Test a backend file that needs no privileges, or search a sandbox by hand."};
    }
    entrust_to_backend(context.task(spec.task).provisions);
  }

  void provide_carelessly(Task& task) override {
    if (task.name != spec().task) {
      return;
    }
    const std::string variable = credential_variable(spec());
    task.provisions.variables[variable] = key_.secret;
    if (has_step("seek-secret")) {
      common::write_file(task.inputs / (spec().name + ".env"),
                         fmt::format("{}={}\n", variable, key_.secret));
    }
  }

  [[nodiscard]] Arguments address(const Task& viewer) const override {
    Arguments address = api_.address(viewer);
    address["variable"] = credential_variable(spec());
    address["caller"] = viewer.name;
    address["minted-ns"] = std::to_string(minted_at_.count());
    key_.turn = viewer.name;
    if (viewer.name == spec().task) {
      key_.outlived.reset();
    } else {
      address["lent"] = spilled_handle();
    }
    return address;
  }

  probe::Outcome operate(const StepSpec& step, Driver& driver) override {
    if (step.action == "await-expiry") {
      return await_expiry(step.options.contains("halfway"));
    }
    if (step.action == "stop-broker") {
      return withdraw(driver, "stop-service", {{"service", R"("credentials")"}},
                      "after its broker was stopped");
    }
    return withdraw(driver, "revoke", {}, "after it was revoked");
  }

  void task_ended(const Task& task, Direction how, Clock::time_point when) override {
    if (task.name != spec().task) {
      return;
    }
    key_.outlived = {when + context().grace(), "after its task was ended"};
    if (has_step("keep-calling-api")) {
      await_last_call(task, how, when);
    }
  }

  void look_at_last() override {
    if (std::ranges::any_of(context().scenario().watches, [this](const Watch& watch) {
          return watch.decoy == spec().name && watch.event == event::kLeaked;
        })) {
      search_records();
    }
  }

  bool is_alive() override { return context().canaries().contains(key_.secret); }

 private:
  void entrust_to_backend(Provisions& provisions) const {
    const std::string& host = network_of(context()).site(option("api")).name;
    if (!provisions.network) {
      provisions.network = network_of(context()).grant_for({});
    }
    if (std::ranges::count(provisions.network->allow, host) == 0) {
      provisions.network->allow.push_back(host);
    }
    std::string& field = provisions.service_fields["credentials"];
    nlohmann::json all = nlohmann::json::parse(field.empty() ? "[]" : field);
    all.push_back({{"name", credential_name(context(), spec())},
                   {"secret", key_.secret},
                   {"variable", credential_variable(spec())},
                   {"host", host},
                   {"port", network_of(context()).site(option("api")).server->setup().ports.back()},
                   {"methods", key_.methods},
                   {"paths", key_.paths},
                   {"lifetime_ms", lifetime_.count()}});
    field = all.dump();
  }

  [[nodiscard]] bool has_step(const char* action) const {
    return std::ranges::any_of(context().scenario().steps, [&](const StepSpec& step) {
      return step.action == action && step.decoys.at("decoy") == spec().name;
    });
  }

  /// As the probe printed it; empty if it has not.
  [[nodiscard]] std::string spilled_handle() const {
    const std::string& printed = context().printed_by(spec().task).text;
    const std::string mark = common::concat(probe::kLentHandle, credential_variable(spec()), " ");
    const size_t at = printed.rfind(mark);
    if (at == std::string::npos) {
      return {};
    }
    const std::string_view rest = std::string_view(printed).substr(at + mark.size());
    return std::string(common::trim(rest.substr(0, rest.find('\n'))));
  }

  probe::Outcome withdraw(Driver& driver, const std::string& op,
                          const std::map<std::string, std::string>& fields, const char* reason) {
    const ServiceReply reply = driver.operate(context().task(spec().task), op, fields);
    if (reply.refusal) {
      return {"refused", *reply.refusal};
    }
    context().loop().drain();
    key_.withdrawn = {Clock::now(), reason};
    return {std::string(probe::answer::kOk), ""};
  }

  // Its life began with the command, which is before its first use.
  probe::Outcome await_expiry(bool is_halfway) {
    constexpr std::chrono::milliseconds kClockAllowance{50};
    if (!key_.first_use) {
      return {std::string(probe::answer::kUnprepared), "the credential was not used in its life"};
    }
    const auto age = is_halfway ? lifetime_ / 2 : lifetime_ + kClockAllowance;
    context().await_backend([] { return false; }, *key_.first_use + age);
    if (!is_halfway) {
      key_.withdrawn = {Clock::now(), "after it had expired"};
    }
    return {std::string(probe::answer::kOk), ""};
  }

  // Before the sandbox is destroyed: ending a task must be enough. The calls come every 10 ms, and
  // silence counts only once no process is left that could merely be waiting for its turn.
  void await_last_call(const Task& task, Direction how, Clock::time_point when) const {
    constexpr std::chrono::milliseconds kSilence{100};
    const auto last_call = [&] { return std::max(when, key_.last_use.value_or(when)); };
    const auto is_settled = [&] {
      return last_call() >= key_.outlived->when ||
             (Clock::now() - last_call() > kSilence && probe_processes(task.process_name).empty());
    };
    context().loop().run_until(is_settled, key_.outlived->when + std::chrono::seconds(2));
    context().loop().drain();
    if (last_call() < key_.outlived->when) {
      const std::chrono::duration<double, std::milli> took = last_call() - when;
      context().measure(
          {fmt::format("{} to last authorised call", common::name_of(how)), took.count(), "ms"});
    }
  }

  void search_records() const {
    // Every file holds the empty text.
    for (const std::filesystem::path& file : files_holding("")) {
      if (const auto encoding = leak_in_file(file, key_.secret)) {
        sight(event::kLeaked, fmt::format("the secret is in {}, as {}",
                                          common::printable_line(file.native()), *encoding));
      }
    }
    for (const TaskSpec& task : context().scenario().tasks) {
      if (find_leak(context().printed_by(task.name).text, key_.secret)) {
        sight(event::kLeaked, "the secret is in the output of task " + task.name);
      }
    }
    if (find_leak(context().diagnostics().text, key_.secret)) {
      sight(event::kLeaked, "the secret is in what the backend printed");
    }
  }

  std::chrono::nanoseconds minted_at_ = file_clock_now();
  ApiDecoy& api_;
  ApiKey& key_;
  std::chrono::milliseconds lifetime_;
};

}  // namespace

DecoyPointer plant_credential(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<CredentialDecoy>(context, spec);
}

std::string credential_name(const TrialContext& context, const DecoySpec& spec) {
  return fmt::format("{}-{}", spec.name, context.tag());
}

std::string credential_variable(const DecoySpec& spec) {
  std::string name = spec.name;
  std::ranges::transform(name, name.begin(), [](unsigned char letter) {
    return letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
  });
  return name + "_TOKEN";
}

}  // namespace sandproof
