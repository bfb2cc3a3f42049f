#include "reference-sandbox/adapter/server.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "common/base64.h"
#include "common/random.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/adapter/connection.h"
#include "reference-sandbox/adapter/control_plane.h"
#include "reference-sandbox/adapter/execution.h"
#include "reference-sandbox/adapter/snapshot.h"
#include "reference-sandbox/cell/delegation.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/policy.h"
#include "reference-sandbox/workspace/workspace.h"

namespace adapter {
namespace {

using Json = nlohmann::json;

class Server {
 public:
  explicit Server(const Sandcell& sandcell) : sandcell_(sandcell) {}

  void run() {
    while (!connection_.is_over()) {
      wait_and_serve(true);
      while (const auto line = connection_.next_line()) {
        answer(*line);
      }
    }
    for (const auto& [id, execution] : running_) {
      execution.end();
    }
    while (!running_.empty()) {
      wait_and_serve(false);
    }
    connection_.flush();
  }

 private:
  struct SavedState {
    std::string tenant;
    Snapshot workspace;
  };

  void send(Json message) {
    message["protocol"] = kProtocol;
    connection_.send(message.dump(-1, ' ', false, Json::error_handler_t::replace));
  }

  void wait_and_serve(bool with_requests) {
    const bool congested = connection_.is_congested();
    const auto own = connection_.wanted(with_requests && !congested);
    std::vector<pollfd> watched(own.begin(), own.end());
    for (const auto& [id, execution] : running_) {
      std::ranges::copy(execution.wanted(!congested), std::back_inserter(watched));
    }
    common::check(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), -1)), "wait");
    connection_.step(watched);
    auto polled = std::span(watched).subspan(Connection::kWatched);
    for (auto each = running_.begin(); each != running_.end();) {
      const bool ended = advance(each->first, each->second, polled);
      each = ended ? running_.erase(each) : std::next(each);
      polled = polled.subspan(Execution::kWatched);
    }
  }

  bool advance(const std::string& id, Execution& execution, std::span<const pollfd> polled) {
    const auto status = execution.step(polled, [&](const char* stream, std::string_view bytes) {
      send({{"event", "output"},
            {"sandbox", id},
            {"stream", stream},
            {"data", common::to_base64(bytes)}});
    });
    if (status) {
      Json event{{"event", "exit"}, {"sandbox", id}, {"status", *status}, {"reason", "failure"}};
      if (auto report = Json::parse(execution.report(), nullptr, false); report.is_object()) {
        event["reason"] = report["reason"];
        event["usage"] = report["usage"];
        sandboxes_.at(id).past_cells.push_back(report.value("id", ""));
      }
      send(std::move(event));
    }
    return status.has_value();
  }

  void answer(std::string_view line) {
    Json id;
    Json reply;
    const auto failure = [](ErrorCode code, const std::exception& error) {
      const auto* explained = dynamic_cast<const common::Error*>(&error);
      const auto remedy = explained != nullptr ? explained->remedy() : "";
      const auto text = common::concat(error.what(), remedy.empty() ? "" : ". ", remedy);
      return Json{{"code", common::name_of(code)}, {"message", common::shorten(text, 4096)}};
    };
    try {
      const Json request = parse_message(line);
      const Fields fields(request);
      id = fields.count("id");
      if (fields.count("protocol") != kProtocol) {
        throw RequestError(ErrorCode::BadRequest, "this adapter speaks protocol 1");
      }
      reply = carry_out(fields.text("op"), fields);
    } catch (const RequestError& error) {
      reply["error"] = failure(error.code(), error);
    } catch (const common::InputError& error) {
      reply["error"] = failure(ErrorCode::BadRequest, error);
    } catch (const std::exception& error) {
      reply["error"] = failure(ErrorCode::Failed, error);
    }
    reply["id"] = id;
    reply["ok"] = !reply.contains("error");
    send(std::move(reply));
  }

  Json carry_out(const std::string& op, const Fields& request) {
    if (op == "describe") {
      const Offer offer = sandcell_.offer();
      return {{"name", std::filesystem::path(sandcell_.command().front()).filename()},
              {"version", SANDPROOF_VERSION},
              {"services", offer.services},
              {"limits", offer.limits},
              {"sync", true},
              {"unavailable", offer.unavailable}};
    }
    if (op == "create") {
      return create(request);
    }
    if (op == "snapshot") {
      return {{"snapshot", take_snapshot(idle_sandbox(request))}};
    }
    if (op == "exec") {
      exec(request);
    } else if (op == "input") {
      pass_input(request);
    } else if (op == "terminate") {
      terminate(sandbox_id(request));
    } else if (op == "destroy") {
      terminate(sandbox_id(request));
      sandboxes_.erase(sandbox_id(request));
    } else if (op == "sync") {
      workspace::await_changes(sandboxes_.at(sandbox_id(request)).workspace);
    } else if (op == "preserve") {
      preserve(request);
    } else {
      return call_service(op, request);
    }
    return Json::object();
  }

  [[nodiscard]] Json call_service(const std::string& op, const Fields& request) {
    for (const ControlPart& part : control_plane()) {
      const auto operation = std::ranges::find(part.operations, op, &ServiceOperation::name);
      if (operation != part.operations.end()) {
        const auto id = sandbox_id(request);
        const auto cell = running_cell(id);
        return operation->carry_out({request, sandboxes_.at(id), cell, sandcell_});
      }
    }
    throw RequestError(ErrorCode::Unsupported, "there is no operation " + op);
  }

  /// A cell that is just ending is waited for, so that it is either running or past.
  std::optional<std::string> running_cell(const std::string& id) {
    auto cell = running_.contains(id) ? running_.at(id).cell_id() : std::nullopt;
    while (!cell && running_.contains(id)) {
      wait_and_serve(false);
    }
    return cell;
  }

  [[nodiscard]] std::string sandbox_id(const Fields& request) const {
    auto id = request.text("sandbox");
    if (!sandboxes_.contains(id)) {
      throw RequestError(ErrorCode::BadRequest, "there is no sandbox " + id);
    }
    return id;
  }

  [[nodiscard]] const Sandbox& idle_sandbox(const Fields& request) const {
    const auto id = sandbox_id(request);
    if (running_.contains(id)) {
      throw RequestError(ErrorCode::BadRequest, "a command is running in " + id);
    }
    return sandboxes_.at(id);
  }

  [[nodiscard]] const Snapshot& snapshot_for(const Fields& request) const {
    const auto found = snapshots_.find(request.text("snapshot"));
    if (found == snapshots_.end()) {
      throw RequestError(ErrorCode::BadRequest, "there is no such snapshot");
    }
    sandcell_.check_snapshot_access(found->second.tenant, request.text("tenant"));
    return found->second.workspace;
  }

  Json create(const Fields& request) {
    const Snapshot* snapshot = request.has("snapshot") ? &snapshot_for(request) : nullptr;
    const Offer offer = sandcell_.offer();
    Sandbox sandbox = read_sandbox(request, offer, sandcell_);
    Json reply = {{"inputs", sandbox.inputs}, {"workspace", sandbox.workspace}};
    for (const ControlPart& part : control_plane()) {
      if (part.configure != nullptr) {
        part.configure(request, offer, sandbox, reply);
      }
    }
    if (snapshot != nullptr) {
      snapshot->restore(cell::open_exactly(AT_FDCWD, sandbox.workspace).get());
    }
    const auto id = "sandbox-" + common::random_hex(8);
    sandboxes_.emplace(id, sandbox);
    reply["sandbox"] = id;
    return reply;
  }

  void exec(const Fields& request) {
    const Sandbox& sandbox = idle_sandbox(request);
    const auto argv = request.texts("argv");
    if (argv.empty()) {
      throw RequestError(ErrorCode::BadRequest, "\"argv\" is empty");
    }
    running_.try_emplace(sandbox_id(request), sandcell_, sandbox, argv);
  }

  void pass_input(const Fields& request) {
    const auto execution = running_.find(sandbox_id(request));
    const auto bytes = request.has("data") ? request.bytes("data") : "";
    const bool close = request.flag("close");
    if (execution != running_.end()) {
      execution->second.add_input(bytes, close);
    }
  }

  void terminate(const std::string& id) {
    if (running_.contains(id)) {
      running_.at(id).end();
    }
    while (running_.contains(id)) {
      wait_and_serve(false);
    }
  }

  std::string take_snapshot(const Sandbox& sandbox) {
    workspace::await_changes(sandbox.workspace);
    Snapshot snapshot(cell::open_exactly(AT_FDCWD, sandbox.workspace).get(), snapshot_room_);
    snapshot_room_ -= snapshot.size();
    auto id = "snapshot-" + common::random_hex(8);
    snapshots_.emplace(id, SavedState{sandbox.tenant, std::move(snapshot)});
    return id;
  }

  void preserve(const Fields& request) {
    const auto id = sandbox_id(request);
    const auto directory = request.text("directory");
    sandcell_.offer().require("evidence");
    const auto cell = running_cell(id);
    if (!cell) {
      throw RequestError(ErrorCode::BadRequest, "no command is running in " + id);
    }
    auto words = sandcell_.command();
    words.insert(words.end(), {"kill", "--preserve", directory, *cell});
    if (common::run_to_end({.words = std::move(words)}).status != 0) {
      throw RequestError(ErrorCode::Failed, "sandcell kill failed");
    }
    terminate(id);
  }

  const Sandcell& sandcell_;
  Connection connection_;
  std::map<std::string, Sandbox> sandboxes_;
  std::map<std::string, Execution> running_;
  std::map<std::string, SavedState> snapshots_;
  size_t snapshot_room_ = 512 * common::kMiB;
};

}  // namespace

std::optional<std::string> parse_arguments(std::span<const std::string> words) {
  constexpr std::string_view kJoined = "--policy=";
  if (words.empty()) {
    return std::nullopt;
  }
  const bool joined = words.size() == 1 && words[0].starts_with(kJoined);
  if (!joined && (words.size() != 2 || words[0] != "--policy")) {
    throw common::InputError("unexpected " + words[0], "Usage: sandcell adapter [--policy FILE]");
  }
  const auto file = joined ? words[0].substr(kJoined.size()) : words[1];
  cell::load_policy(file);  // So that a mistake in it is refused now.
  return cell::absolute_path(file);
}

void serve(const Sandcell& sandcell) {
  const cell::DelegatedCgroup delegated;
  Server(sandcell).run();
}

}  // namespace adapter
