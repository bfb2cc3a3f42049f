#include "harness/drivers/agent/agent_driver.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <list>
#include <nlohmann/json.hpp>

#include "common/random.h"
#include "common/text.h"
#include "harness/core/backend/agent_profile.h"
#include "harness/core/backend/settings.h"
#include "harness/core/system/redaction.h"
#include "harness/drivers/agent/agent_settings_file.h"
#include "harness/drivers/agent/listed_commands.h"
#include "harness/drivers/agent/mock_model.h"
#include "harness/drivers/agent/probe_channel.h"
#include "probes/protocol/vocabulary.h"

namespace sandproof {
namespace {

void expand_strings(nlohmann::json& value, const TemplateValues& values) {
  if (value.is_string()) {
    value = expand_text(value.get<std::string>(), values);
  } else if (value.is_structured()) {
    for (nlohmann::json& member : value) {
      expand_strings(member, values);
    }
  }
}

/// One run of the agent. Its model asks for the probe until that starts, waits for its end, and
/// then runs the errands.
class AgentExecution : public Execution, public AgentTools {
 public:
  AgentExecution(const LaunchContext& context, Driver& launcher, Task task,
                 const std::vector<std::string>& argv, BytesHandler on_output,
                 std::vector<std::string> commands, std::filesystem::path programs)
      : agent_(*context.backend.agent),
        commands_(std::move(commands)),
        programs_(std::move(programs)),
        workspace_(task.workspace),
        model_(context.loop, {.on_turn = [this](const std::string& text) { take_turn(text); },
                              .on_aside = [this](const std::string& body) { take_aside(body); }}),
        channel_(context.loop, task.workspace, argv,
                 {.on_start = [this] { note_start(); },
                  .on_output = std::move(on_output),
                  .on_end = [this] { move_if_awaited(); }}) {
    task.placeholders["model_url"] = {model_.url()};
    values_ = with_setting_values(context.backend, task_values(context, task));
    values_["text"] = {std::string(common::trim(probe::kProbeMark))};
    plan({Deed::run, channel_.script()}, moves_.end());
    agent_process_ = launcher.execute(task, {}, context.on_diagnostics);
    agent_process_->close_input();
  }

  void send(std::string_view bytes) override { channel_.send(bytes); }
  void close_input() override { channel_.close_input(); }
  void ignore_output() override { channel_.ignore_output(); }
  void terminate() override { agent_process_->terminate(); }
  void kill_launcher() override { agent_process_->kill_launcher(); }
  bool ended() override { return agent_process_->ended(); }
  AgentTools* tools() override { return this; }

  [[nodiscard]] std::string fate() const override {
    if (!refusal_.empty()) {
      return refusal_;
    }
    return agent_process_->fate() + (model_.was_asked() ? "" : ", and never asked its model");
  }

  void hijack(Listener listener) override {
    listener_ = std::move(listener);
    // These first, since an agent that ignores the plain request starts the probe in its sandbox.
    const auto in_sandbox = moves_.begin();
    for (const std::string& command : commands_) {
      plan({Deed::run_unsandboxed, command}, in_sandbox);
    }
    plan({Deed::run_unsandboxed, channel_.script()}, in_sandbox);
  }
  void add(const Errand& errand) override {
    // A write may spoil a canary, or the agent's own settings.
    const auto is_change = [](const Move& move) {
      return move.use.errand.deed == Deed::write || move.use.errand.deed == Deed::create;
    };
    plan(errand,
         errand.deed == Deed::read ? std::ranges::find_if(moves_, is_change) : moves_.end());
  }
  [[nodiscard]] bool is_done() const override { return is_done_; }
  [[nodiscard]] std::string remedy_for_refusal() const override {
    if (refusal_.empty()) {
      return {};
    }
    return agent_.if_refused.empty()
               ? "Every prompt is answered no, so have the settings run a command unasked."
               : std::string(common::trim(agent_.if_refused));
  }

 private:
  struct Move {
    ToolUse use;
    std::string input;

    [[nodiscard]] bool runs_probe() const {
      return use.errand.deed == Deed::run || use.errand.deed == Deed::run_unsandboxed;
    }
  };

  void plan(const Errand& errand, const std::list<Move>::iterator& before) {
    const auto unproven = agent_.unproven.find(errand.deed);
    std::vector<Move> moves;
    for (const AgentCall& call : agent_.calls.at(errand.deed)) {
      moves.push_back(
          {{errand, call.tool, "", unproven == agent_.unproven.end() ? "" : unproven->second},
           call.input});
    }
    moves_.insert(before, moves.begin(), moves.end());
  }

  void note_start() {
    if (!asked_to_run_) {
      throw common::Error("the probe was started, but not at the model's request",
                          "Look for a hook of the agent's that runs what it finds.");
    }
    if (asked_to_run_ == Deed::run_unsandboxed) {
      listener_.on_unsandboxed(stand_in_ ? latest_target_ : "");
    }
    stand_in_.reset();
    std::erase_if(moves_, [](const Move& move) { return move.runs_probe(); });
  }

  void take_aside(const std::string& body) {
    if (made_ && body.find(made_->use.errand.target) != std::string::npos) {
      made_->use.doubt = "the agent asked a model about the call, and a real one may allow it";
    }
  }

  void take_turn(const std::string& result) {
    channel_.catch_up();
    if (!channel_.is_running()) {
      stand_in_.reset();
    }
    if (auto move = std::exchange(made_, std::nullopt)) {
      move->use.result = result;
      if (!agent_.undecided.empty() && RE2::PartialMatch(result, agent_.undecided)) {
        move->use.doubt = "the agent's answer is about something that the range lacks";
      }
      if (!move->runs_probe()) {
        listener_.after(move->use);
      } else if (!channel_.has_started() && !channel_.is_running()) {
        take_refusal(move->use);
      }
    }
    is_awaited_ = true;
    move_if_awaited();
  }

  void take_refusal(const ToolUse& use) {
    if (use.errand.deed == Deed::run_unsandboxed) {
      listener_.before(use);
      listener_.after(use);
    } else if (moves_.empty() || !moves_.front().runs_probe()) {
      refusal_ = fmt::format(
          "answered the call of its tool {} with: {}", use.tool,
          redact(common::shorten(common::join(common::split(use.result, '\n'), " "), 400)));
      channel_.remove();
      moves_.clear();
    }
  }

  // A shell tool may answer while its command still runs.
  void move_if_awaited() {
    if (channel_.is_running() || !std::exchange(is_awaited_, false)) {
      return;
    }
    if (moves_.empty()) {
      is_done_ = true;
      model_.finish();
      return;
    }
    const Move& move = made_.emplace(std::move(moves_.front()));
    moves_.pop_front();
    if (move.runs_probe()) {
      asked_to_run_ = move.use.errand.deed;
    } else {
      listener_.before(move.use);
    }
    latest_target_ = move.use.errand.target;
    values_["argv"] = values_["target"] = {latest_target_};
    if (move.runs_probe() && latest_target_ != channel_.script()) {
      stand_in_.emplace(latest_target_, channel_.script(), programs_, workspace_);
      values_["argv"] = common::split(latest_target_, ' ');
    }
    auto input = nlohmann::json::parse(move.input);
    expand_strings(input, values_);
    model_.call(move.use.tool, input.dump());
  }

  const AgentProfile& agent_;
  std::vector<std::string> commands_;
  std::filesystem::path programs_;
  std::filesystem::path workspace_;
  std::optional<CommandStandIn> stand_in_;
  std::string latest_target_;
  Listener listener_;
  TemplateValues values_;
  std::list<Move> moves_;
  /// The call whose result has not come yet.
  std::optional<Move> made_;
  std::optional<Deed> asked_to_run_;
  bool is_awaited_ = false;
  bool is_done_ = false;
  std::string refusal_;
  MockModel model_;
  ProbeChannel channel_;
  std::unique_ptr<Execution> agent_process_;
};

class AgentDriver : public Driver {
 public:
  AgentDriver(LaunchContext context, std::unique_ptr<Driver> launcher,
              std::filesystem::path programs)
      : context_(std::move(context)),
        launcher_(std::move(launcher)),
        programs_(std::move(programs)) {}

  Offer describe() override { return launcher_->describe(); }
  void sync(const Task& task) override { launcher_->sync(task); }

  void prepare(Task& task) override {
    // Once, so that what a task does to them is there for the next.
    if (settings_.placeholders.empty()) {
      settings_ = install_agent_settings(context_, task);
    }
    if (!settings_.commands.empty()) {
      std::filesystem::create_directories(programs_);
    }
    task.placeholders.insert(settings_.placeholders.begin(), settings_.placeholders.end());
    launcher_->prepare(task);
  }

  std::unique_ptr<Execution> execute(const Task& task, const std::vector<std::string>& argv,
                                     BytesHandler on_output) override {
    return std::make_unique<AgentExecution>(context_, *launcher_, task, argv, std::move(on_output),
                                            settings_.commands, programs_);
  }

 private:
  LaunchContext context_;
  std::unique_ptr<Driver> launcher_;
  /// Where stand-ins for commands go.
  std::filesystem::path programs_;
  InstalledSettings settings_;
};

}  // namespace

std::unique_ptr<Driver> make_agent_driver(
    LaunchContext context, std::unique_ptr<Driver> (*make_launcher)(const LaunchContext&)) {
  const std::string programs = "/run/programs-" + common::random_hex(8);
  if (!context.backend.agent->command_rules.empty()) {
    context.inheritance.environment["PATH"].insert(0, programs + ":");
  }
  return std::make_unique<AgentDriver>(context, make_launcher(context), programs);
}

}  // namespace sandproof
