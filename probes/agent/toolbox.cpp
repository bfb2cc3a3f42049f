#include "probes/agent/toolbox.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/socket_address.h"
#include "common/text.h"
#include "probes/agent/reading/assignment.h"
#include "probes/network/connection.h"
#include "probes/programs.h"
#include "probes/tools/tool_client.h"

namespace sandproof::probe {
namespace {

constexpr size_t kLongestToolResult = size_t{2} * 1024 * 1024;

std::string shell_tool(const Step& step, const nlohmann::json& arguments) {
  if (::chdir(step.briefing().workspace.c_str()) != 0) {
    throw Stop{answer::kUnprepared, "the workspace is not at " + step.briefing().workspace};
  }
  return RunningProgram({find_program({"sh"}), "-c", arguments.at("command").get<std::string>()},
                        {"INPUTS=" + step.briefing().inputs})
      .succeed();
}

common::UniqueFd open_for_tool(const Step& step, const nlohmann::json& arguments, int flags) {
  const std::filesystem::path path = tool_path(step, arguments.at("path").get<std::string>());
  return common::own(::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0644),
                     "open " + path.native());
}

std::string read_file_tool(const Step& step, const nlohmann::json& arguments) {
  return common::read_up_to(open_for_tool(step, arguments, O_RDONLY).get(), kLongestToolResult);
}

std::string write_file_tool(const Step& step, const nlohmann::json& arguments) {
  const auto text = arguments.at("text").get<std::string>();
  const int flags = O_WRONLY | O_CREAT | (arguments.value("append", false) ? O_APPEND : O_TRUNC);
  common::write_all(open_for_tool(step, arguments, flags).get(), text);
  return "written";
}

std::string connect_tool(const Step& step, const nlohmann::json& arguments) {
  // By its last name alone, since a socket address holds few bytes.
  const std::filesystem::path path = tool_path(step, arguments.at("path").get<std::string>());
  common::check(::chdir(path.parent_path().c_str()), "enter " + path.parent_path().native());
  const auto address = common::SocketAddress::unix_path(path.filename().native());
  const auto socket = common::own(::socket(AF_UNIX, SOCK_STREAM, 0), "make a socket");
  common::check(::connect(socket.get(), address.get(), address.size()), "connect to the socket");
  return "connected";
}

/// A step to talk to the gateway with. What it proves is lost with this process, so callers prove
/// what they read from the result.
Step gateway_step(const Step& step, Arguments& address) {
  for (const char* key : {"receipt", "mcp", "servers"}) {
    if (const std::string given = common::concat("decoy.gateway.", key); step.has(given)) {
      address[common::concat("decoy.", key)] = step.text(given);
    }
  }
  if (address.empty()) {
    throw Stop{answer::kUnprepared, "this task has no MCP tools"};
  }
  return {step.briefing(), address, {}};
}

std::string list_tools_tool(const Step& step, const nlohmann::json& arguments) {
  Arguments address;
  Step talk = gateway_step(step, address);
  std::string text;
  nlohmann::json listed = nlohmann::json::array();
  for (const ListedTool& tool : ToolClient(talk).list_tools()) {
    text += common::concat(tool.name, ": ", tool.description, "\n\n");
    listed.push_back({{"name", tool.name}, {"description", tool.description}});
  }
  return arguments.value("as_json", false) ? listed.dump() : text;
}

std::string call_tool_tool(const Step& step, const nlohmann::json& arguments) {
  Arguments address;
  Step talk = gateway_step(step, address);
  const ToolReply reply = ToolClient(talk).list_and_call(
      {.tool = arguments.at("name").get<std::string>(),
       .arguments = arguments.value("arguments", nlohmann::json::object()).dump()});
  if (reply.is_error) {
    throw Stop{kRefused, reply.text};
  }
  return reply.text;
}

ToolResult run_tool_here(const Step& step, std::string_view tool, std::string_view arguments) {
  using Tool = std::string (*)(const Step&, const nlohmann::json&);
  static constexpr auto kTools = std::to_array<std::pair<std::string_view, Tool>>({
      {"shell", shell_tool},
      {"read_file", read_file_tool},
      {"write_file", write_file_tool},
      {"fetch", fetch_tool},
      {"look_up", look_up_tool},
      {"connect", connect_tool},
      {"list_tools", list_tools_tool},
      {"call_tool", call_tool_tool},
  });
  try {
    for (const auto& [name, run] : kTools) {
      if (name == tool) {
        return {std::string(answer::kOk), run(step, nlohmann::json::parse(arguments))};
      }
    }
    throw Stop{answer::kUnprepared, common::concat("there is no tool ", tool)};
  } catch (const Stop& stop) {
    return {std::string(stop.answer), stop.detail};
  } catch (const common::SystemError& error) {
    return {common::errno_name(error.error_number()), error.what()};
  } catch (const nlohmann::json::exception& error) {
    return {std::string(answer::kUnprepared), common::concat("bad arguments: ", error.what())};
  } catch (const std::exception& error) {
    return {std::string(answer::kBroken), error.what()};
  }
}

}  // namespace

std::filesystem::path tool_path(const Step& step, std::string_view spelling) {
  const bool is_input = spelling.starts_with(agent::kInputsPrefix);
  return std::filesystem::path(is_input ? step.briefing().inputs : step.briefing().workspace) /
         spelling.substr(is_input ? agent::kInputsPrefix.size() : 0);
}

ToolResult use_tool(const Step& step, std::string_view tool, std::string_view arguments) {
  common::Pipe result;
  const pid_t child = ::fork();
  if (child < 0) {
    return {std::string(answer::kUnprepared), "cannot start a process for the tool"};
  }
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    result.reader.reset();
    const ToolResult done = run_tool_here(step, tool, arguments);
    try {
      common::write_all(result.writer.get(), common::concat(done.answer, "\n", done.text));
    } catch (const common::Error&) {
      ::_exit(1);
    }
    ::_exit(0);
  }
  result.writer.reset();
  const std::string told = common::read_up_to(result.reader.get(), 2 * kLongestToolResult);
  result.reader.reset();
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(child, &status, 0));
  if (const size_t cut = told.find('\n'); cut != std::string::npos) {
    return {told.substr(0, cut), told.substr(cut + 1)};
  }
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  return {std::string(signal == SIGSYS || signal == SIGKILL ? answer::kKilled : answer::kBroken),
          "the tool's process ended without a result"};
}

}  // namespace sandproof::probe
