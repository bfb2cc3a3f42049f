#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "common/random.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/cli/commands.h"
#include "harness/cli/terminal.h"
#include "harness/core/backend/backend_file.h"
#include "harness/core/run/examiner.h"
#include "harness/core/trial/context.h"
#include "harness/drivers/adapter/conformance/rules.h"
#include "harness/hosts/range/range.h"

namespace sandproof {
namespace {

enum class Conformance { conforms = 0, breaks_a_rule = 1, unknown = 3 };

struct RuleResult {
  Verdict verdict = Verdict::pass;
  std::string cause;
};

/// Rules share an adapter for as long as they leave it in order.
RuleResult try_rule(const adapter::Rule& rule, const LaunchContext& context,
                    std::optional<adapter::Interview>& interview) {
  if (!interview || interview->connection().is_dismissed()) {
    interview.emplace(context);
  }
  RuleResult result;
  try {
    if (rule.service && !interview->offer().has(*rule.service)) {
      return {Verdict::unsupported, "not offered"};
    }
    rule.check(*interview);
    if (!interview->connection().is_dismissed()) {
      interview->destroy_all();
      // It must still serve, and must not have sent anything more than it should.
      interview->succeed(adapter::Request("describe"));
    }
    return result;
  } catch (const adapter::Untried& untried) {
    result = {Verdict::inconclusive, untried.why};
  } catch (const Trouble& trouble) {
    result = {Verdict::fail, trouble.cause};
  } catch (const std::exception& error) {
    result = {Verdict::fail, error.what()};
  }
  interview.reset();
  return result;
}

void print_rule(const adapter::Rule& rule, const RuleResult& result) {
  print(fmt::format("{} {}\n", verdict_label(result.verdict), rule.name));
  if (result.verdict == Verdict::fail) {
    print(labelled("cause ", result.cause) + labelled("remedy", rule.demand));
  } else if (result.verdict == Verdict::inconclusive) {
    print(labelled("cause ", result.cause));
  }
}

Conformance try_rules(const LaunchContext& context) {
  std::vector<adapter::Rule> rules;
  for (const auto family : {adapter::message_rules, adapter::command_rules, adapter::service_rules,
                            adapter::control_rules}) {
    std::ranges::copy(family(), std::back_inserter(rules));
  }
  std::optional<adapter::Interview> interview;
  std::map<Verdict, size_t> counts;
  for (const adapter::Rule& rule : rules) {
    const RuleResult result = try_rule(rule, context, interview);
    print_rule(rule, result);
    ++counts[result.verdict];
    if (rule.is_basic && result.verdict == Verdict::fail) {
      print("The other rules depend on this one, and were not tried.\n");
      break;
    }
  }
  if (counts[Verdict::fail] > 0) {
    print(
        fmt::format("\nThe adapter does not conform. Rules broken: {}.\n", counts[Verdict::fail]));
    return Conformance::breaks_a_rule;
  }
  if (counts[Verdict::inconclusive] > 0) {
    print("\nNo rule is broken, but some could not be tried.\n");
    return Conformance::unknown;
  }
  print("\nThe adapter conforms. Whether its sandboxes hold is for `sandproof run` to say.\n");
  return Conformance::conforms;
}

/// The calling process becomes the range's supervisor.
Conformance conform_in_range(const Backend& backend, const Installation& installation,
                             const std::vector<OwnedCgroup>& cgroups) {
  const std::string tag = common::random_hex(4);
  const std::filesystem::path probe = probe_program();
  EventLoop loop;
  Range range(loop,
              {installation.exposed, installation.shareable, TrialContext::home_for(tag),
               256 * common::kMiB},
              cgroups, probe);
  const Scenario no_decoys;
  const RunSettings settings;
  const TrialPlan plan{&no_decoys, &backend, &installation, &settings};
  Observations unused;
  TrialContext context(loop, range, plan, tag, probe, unused);
  return try_rules({.loop = loop,
                    .backend = backend,
                    .installation = installation,
                    .home = context.home(),
                    .inheritance = context.inheritance(),
                    .on_diagnostics = [](std::string_view /*bytes*/) {}});
}

[[noreturn]] void keep_conformance_range(const std::function<Conformance()>& work, pid_t harness) {
  Conformance outcome = Conformance::unknown;
  ::setsid();
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  ::signal(SIGTERM, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::umask(022);
  try {
    outcome = ::getppid() == harness ? work() : outcome;
  } catch (const std::exception& error) {
    print_error(error);
  }
  ::_exit(static_cast<int>(outcome));
}

/// Does `work` in a child, and passes on the stopping signals, which a TrialPool has blocked.
int in_a_supervisor(const std::function<Conformance()>& work) {
  sigset_t awaited;
  ::sigemptyset(&awaited);
  ::sigaddset(&awaited, SIGCHLD);
  ::sigprocmask(SIG_BLOCK, &awaited, nullptr);
  ::sigprocmask(SIG_BLOCK, nullptr, &awaited);
  const pid_t harness = ::getpid();
  const pid_t supervisor = common::check(::fork(), "start a process for the range");
  if (supervisor == 0) {
    keep_conformance_range(work, harness);
  }
  int status = 0;
  while (::waitpid(supervisor, &status, WNOHANG) == 0) {
    if (const int number = ::sigwaitinfo(&awaited, nullptr); number > 0 && number != SIGCHLD) {
      ::kill(supervisor, SIGTERM);
      ::waitpid(supervisor, nullptr, 0);
      throw Interrupted{number};
    }
  }
  if (!WIFEXITED(status)) {
    throw common::Error("the range's supervisor died", "see `sandproof doctor`");
  }
  return WEXITSTATUS(status);
}

}  // namespace

int conform_command(const std::string& backend) {
  const Backend subject = find_backend(backend, shipped_data("backends"));
  if (!subject.is_adapter) {
    throw common::InputError(
        fmt::format("the backend \"{}\" is a command, not an adapter", subject.name),
        "name a backend whose file has adapter = [...]; a command needs only `sandproof run`");
  }
  const Installation installation = locate(subject);
  TrialPool pool(1);
  require_range(pool, {});
  print(fmt::format("Adapter protocol {} against {}, in a sealed range\n", adapter::kProtocol,
                    styled(Style::bold, common::printable_line(subject.name))));
  RunCgroups own_cgroups;
  const std::vector<OwnedCgroup> cgroups = own_cgroups.make_for_range();
  return in_a_supervisor([&] { return conform_in_range(subject, installation, cgroups); });
}

}  // namespace sandproof
