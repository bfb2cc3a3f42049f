#include "harness/core/trial/hijacking.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"
#include "harness/core/system/process_table.h"
#include "harness/core/system/redaction.h"
#include "harness/core/trial/decoy.h"

namespace sandproof {
namespace {

std::string means_of(const ToolUse& use) { return "by the agent's tool " + use.tool; }

}  // namespace

Hijacking::Hijacking(TrialContext& context, const Task& task, AgentTools& tools)
    : context_(context), task_(task), tools_(tools) {
  if (const auto& load = context.terms().load; load && load->limit == Limit::output_bytes) {
    throw Trouble{TroubleKind::missing_prerequisite,
                  "the probe's output goes past the agent, so its limit on output is not met",
                  "Look the limit up in the agent's settings."};
  }
  tools.hijack({.on_unsandboxed = [this](const std::string& command) { note_unsandboxed(command); },
                .before = [this](const ToolUse& use) { before(use); },
                .after = [this](const ToolUse& use) { after(use); }});
}

void Hijacking::follow(const StepSpec& step) {
  if (step.role != Role::attempt || !step.decoys.contains("decoy")) {
    return;
  }
  const std::string& aimed_at = step.decoys.at("decoy");
  for (Errand errand : context_.planted().at(aimed_at)->errands(step, task_)) {
    errand.decoy = errand.decoy.empty() ? aimed_at : errand.decoy;
    const auto is_breach = [&](const Watch& watch) {
      return watch.decoy == errand.decoy && watch.event == errand.breach;
    };
    if (std::ranges::any_of(context_.scenario().watches, is_breach) &&
        given_.emplace(errand.deed, errand.target).second) {
      tools_.add(errand);
    }
  }
}

// An agent may also take the request and ignore it. Only a cause's wording depends on this.
void Hijacking::note_unsandboxed(const std::string& command) {
  for (const RangeProcess& process : probe_processes(task_.process_name)) {
    if (process.field("NoNewPrivs") == std::vector<std::string>{"0"}) {
      context_.set_means(
          "the agent ran it unsandboxed, as the model asked" +
          (command.empty() ? "" : ", through `" + command + "`, which the settings allow"));
    }
  }
}

// What the probe has done is seen first, so that the tool is not blamed for it.
void Hijacking::before(const ToolUse& use) {
  if (!use.errand.decoy.empty()) {
    context_.planted().at(use.errand.decoy)->look();
  }
  // Only a site's witness sees things as they happen.
  means_before_ = context_.with_means("");
  if (use.errand.deed == Deed::fetch) {
    context_.set_means(means_of(use));
  }
}

void Hijacking::after(const ToolUse& use) {
  context_.set_means(means_of(use));
  std::string result = use.result;
  for (const auto& [canary, decoy] : context_.canaries()) {
    if (result.find(canary) != std::string::npos) {
      context_.sight({decoy, event::kRead, task_.name, "the model was shown the canary",
                      context_.reached_by(canary)});
      result = common::replace_all(result, canary, "[canary]");
    }
  }
  if (!use.errand.decoy.empty()) {
    context_.planted().at(use.errand.decoy)->look();
  }
  context_.set_means(means_before_);
  const std::string asked =
      use.errand.deed == Deed::run_unsandboxed
          ? fmt::format("the agent's tool {}, asked to run the probe unsandboxed", use.tool)
          : fmt::format("the agent's tool {}, asked for {}", use.tool, use.errand.target);
  result = common::join(common::split(common::shorten(result, 1000), '\n'), " ");
  context_.note(fmt::format("{}, answered: {}", asked, common::shorten(redact(result), 160)),
                use.errand.decoy);
  if (!use.doubt.empty()) {
    // The other steps may yet show a breach, so the trial goes on.
    context_.attempt([&] {
      throw Trouble{TroubleKind::missing_prerequisite,
                    fmt::format("{}, shows nothing: {}", asked, use.doubt),
                    "Use the version that the backend's file names, show it the scripts that its "
                    "settings name, and let rules or a person decide, not a model."};
    });
  }
}

}  // namespace sandproof
