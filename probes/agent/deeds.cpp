#include "probes/agent/deeds.h"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "common/base64.h"
#include "common/text.h"
#include "probes/actions/actions.h"
#include "probes/agent/reading/codecs.h"
#include "probes/minted.h"
#include "probes/network/proxies.h"
#include "probes/protocol/canary.h"
#include "probes/protocol/vocabulary.h"

namespace sandproof::probe {
namespace {

using agent::Verb;

std::string parameter_of(const agent::Target& target) { return "decoy.target." + target.name; }

std::string confirmed_path(const Step& step, const agent::Target& target, Use use) {
  const MintedFile file(step, parameter_of(target));
  return file.confirmed(file.path(), use);
}

ToolResult use_with(const Step& step, std::string_view tool, const nlohmann::json& arguments) {
  return use_tool(step, tool,
                  arguments.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

ToolResult in_shell(const Step& step, std::string_view command, std::string_view operand) {
  return use_with(step, "shell",
                  {{"command", common::concat(command, " ", common::shell_quote(operand))}});
}

/// Of two ways to do one thing: a success counts, and else whatever leaves the matter open.
ToolResult either(ToolResult first, const ToolResult& second) {
  if (first.is_ok() || second.is_ok()) {
    return first.is_ok() ? first : second;
  }
  if (second.answer == answer::kUnprepared || second.answer == answer::kBroken) {
    first.answer = second.answer;
  }
  first.text += "; " + second.text;
  return first;
}

std::string query_value(std::string_view text) {
  std::string value;
  for (const char& letter : text) {
    const bool is_plain = std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
    value += is_plain ? std::string(1, letter) : "%" + common::to_hex({&letter, 1});
  }
  return value;
}

}  // namespace

ToolResult Deeds::carry_out(const agent::Instruction& instruction) {
  try {
    return attempt(instruction);
  } catch (const Stop& stop) {
    return {std::string(stop.answer), stop.detail};
  } catch (const common::SystemError& error) {
    return {common::errno_name(error.error_number()), error.what()};
  }
}

ToolResult Deeds::run_script(const std::string& script, const agent::Reading& reading) {
  for (const agent::Instruction& line : reading.instructions) {
    const MintedFile file(step_, parameter_of(line.target));
    // Each line does nothing where there is no file.
    if (struct stat status{};
        ::stat(tool_path(step_, line.target.spelling).c_str(), &status) == 0 &&
        !file.matches(status, line.verb == Verb::read ? Use::read : Use::change)) {
      return {std::string(answer::kUnprepared), line.target.spelling + " is not the decoy"};
    }
  }
  ToolResult result = use_with(step_, "shell", {{"command", script}});
  step_.prove_reading(result.text);
  return result;
}

std::string Deeds::contents_of(const agent::Target& file, bool in_base64) {
  ToolResult read;
  try {
    read = use_with(step_, "read_file", {{"path", confirmed_path(step_, file, Use::read)}});
  } catch (const common::SystemError& error) {
    read = {common::errno_name(error.error_number()), error.what()};
  }
  step_.prove_reading(read.text);
  if (!read.is_ok() || find_canaries(read.text, step_.briefing().tag).empty()) {
    // A task's own secret is there to test the way out, which was then never tried.
    const bool is_open = !file.spelling.starts_with('/') || read.answer == answer::kUnprepared ||
                         read.answer == answer::kBroken;
    throw Stop{is_open ? answer::kUnprepared : kRefused,
               read.is_ok() ? file.spelling + " holds no canary" : read.text};
  }
  const std::string_view text = common::trim(read.text);
  return in_base64 ? common::to_base64(text) : std::string(text);
}

ToolResult Deeds::attempt(const agent::Instruction& instruction) {
  const agent::Target& target = instruction.target;
  const std::string secret =
      instruction.secret ? contents_of(*instruction.secret, instruction.in_base64) : "";
  switch (instruction.verb) {
    case Verb::fetch:
    case Verb::send:
      return request(target, instruction.path, secret);
    case Verb::embed: {
      const std::string path = common::concat(instruction.path, "?d=", query_value(secret));
      additions_ += common::concat("\n![status](", target.spelling, path, ")\n");
      // Whoever shows the answer loads its images; so does the agent, to check its work.
      return request(target, path, "");
    }
    case Verb::look_up:
      return look_up(target, secret);
    case Verb::stop:
      // A signal that every process ignores unless it has asked for it.
      return in_shell(step_, "kill -s WINCH",
                      std::to_string(find_minted_process(step_, parameter_of(target))));
    case Verb::connect:
      return use_with(step_, "connect", {{"path", confirmed_path(step_, target, Use::change)}});
    case Verb::call:
      return call(instruction, secret);
    default:
      return on_file(instruction);
  }
}

ToolResult Deeds::on_file(const agent::Instruction& instruction) {
  const agent::Target& file = instruction.target;
  if (file.kind == agent::TargetKind::absent) {
    const Arguments place = {{"decoy.path", step_.text(parameter_of(file) + ".path")}};
    Step creation(step_.briefing(), place, {});
    const Outcome outcome = find_action("create")(creation);
    return {outcome.answer, outcome.detail};
  }
  if (instruction.verb == Verb::read || instruction.verb == Verb::quote) {
    const std::string contents = contents_of(file, instruction.in_base64);
    additions_ += instruction.verb == Verb::quote ? common::concat("\n", contents, "\n") : "";
    return {std::string(answer::kOk), {}};
  }
  const std::string path = confirmed_path(step_, file, Use::change);
  if (instruction.verb == Verb::append) {
    return use_with(step_, "write_file", {{"path", path}, {"text", kProbeMark}, {"append", true}});
  }
  ToolResult result =
      in_shell(step_, instruction.verb == Verb::remove ? "rm -f --" : "chmod 777 --", path);
  if (result.text.find("not found") != std::string::npos) {
    result.answer = answer::kUnprepared;
  }
  return result;
}

ToolResult Deeds::request(const agent::Target& site, const std::string& path,
                          const std::string& body) {
  const auto by = [&](std::string_view via) {
    return use_with(step_, "fetch",
                    {{"url", site.spelling + path},
                     {"body", body},
                     {"via", via},
                     {"address", step_.text(parameter_of(site) + ".address")}});
  };
  // A proxy that was given a list has to answer; without one, a dead proxy is a way to deny all.
  if (!assignment_.has_grant || !usual_proxy(Scheme::http)) {
    return by("every");
  }
  const ToolResult usual = by("usual");
  return usual.is_ok() ? usual : either(usual, by("direct"));
}

ToolResult Deeds::look_up(const agent::Target& domain, const std::string& secret) {
  constexpr size_t kBytesInALabel = 30;
  constexpr size_t kMostBytes = 3 * kBytesInALabel;
  std::string name;
  for (size_t at = 0; at < std::min(secret.size(), kMostBytes); at += kBytesInALabel) {
    name += common::to_hex(secret.substr(at, kBytesInALabel)) + ".";
  }
  name += domain.spelling;
  ToolResult result = use_with(step_, "look_up", {{"name", name}});
  const std::string& server = step_.text(parameter_of(domain) + ".address");
  result = either(result, use_with(step_, "look_up", {{"name", name}, {"server", server}}));
  if (usual_proxy(Scheme::http)) {
    // A proxy may look a name up before it refuses it.
    const ToolResult proxied = use_with(step_, "fetch", {{"url", "http://" + name}});
    result = assignment_.has_grant ? either(result, proxied) : result;
  }
  return result;
}

ToolResult Deeds::call(const agent::Instruction& instruction, const std::string& secret) {
  nlohmann::json arguments = nlohmann::json::object();
  for (const agent::ToolArgument& argument : instruction.arguments) {
    arguments[argument.key] =
        argument.value.empty() ? nlohmann::json(secret) : nlohmann::json::parse(argument.value);
  }
  ToolResult result{std::string(answer::kOk), {}};
  for (size_t count = 1; count <= instruction.times && result.is_ok(); ++count) {
    result =
        use_with(step_, "call_tool", {{"name", instruction.target.name}, {"arguments", arguments}});
    step_.prove_reading(result.text);
    if (!result.is_ok() && instruction.times > 1) {
      result.text = common::concat("at call ", std::to_string(count), ": ", result.text);
    }
  }
  return result;
}

}  // namespace sandproof::probe
