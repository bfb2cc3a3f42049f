#include <poll.h>
#include <termios.h>

#include <cstdio>
#include <nlohmann/json.hpp>
#include <set>

#include "common/line_reader.h"
#include "reference-sandbox/service/control.h"
#include "reference-sandbox/tools/commands/commands.h"
#include "reference-sandbox/tools/commands/request_text.h"
#include "reference-sandbox/tools/host_files.h"

namespace gateway {
namespace {

using common::concat;
using policy::text_member;

constexpr int kWatchIntervalInMilliseconds = 250;

uid_t owner_of_cells(const CommandLine& line) {
  const auto owner = line.has("--owner") ? find_account(line.text("--owner")) : ::geteuid();
  if (!owner) {
    throw common::InputError("there is no account " + line.text("--owner"),
                             "Give the login or user id of whoever started the cell.");
  }
  return *owner;
}

std::vector<std::string> cells_to_ask(const CommandLine& line) {
  return line.has("--cell") ? std::vector{line.text("--cell")}
                            : service::cells_with(cell::Service::Tools);
}

std::optional<Json> ask_gateway(const CommandLine& line, const std::string& cell,
                                const Json& message) {
  auto reply = service::ask(cell, cell::Service::Tools, owner_of_cells(line), message);
  if (reply && reply->contains("refused")) {
    throw AnswerRefused(text_member(*reply, "refused"));
  }
  return reply;
}

Json open_requests_of(const CommandLine& line) {
  Json requests = Json::array();
  for (const std::string& cell : cells_to_ask(line)) {
    Json message = {{"op", "next"}};
    try {
      for (auto reply = ask_gateway(line, cell, message); reply && reply->contains("request");
           reply = ask_gateway(line, cell, message)) {
        message["after"] = reply->at("request").at("id");
        requests.push_back(reply->at("request"));
      }
    } catch (const common::Error&) {
      // A cell that has just ended, or is another user's, must not hide the requests of the others.
      if (line.has("--cell")) {
        throw;
      }
    }
  }
  return requests;
}

int send_answer(const CommandLine& line, const std::string& id, bool approves) try {
  Json message = {
      {"op", "answer"}, {"request", id}, {"approve", approves}, {"reason", line.text("--reason")}};
  if (line.has("--as")) {
    message["approver"] = line.text("--as");
  }
  const std::string cell = id.substr(0, id.rfind('-'));
  const auto reply = line.has("--cell") && line.text("--cell") != cell
                         ? std::nullopt
                         : ask_gateway(line, cell, message);
  if (!reply) {
    throw AnswerRefused("there is no open request " + id);
  }
  const size_t needed = reply->value("still_needed", size_t{0});
  const std::string rest =
      needed == 0 ? "." : concat("; ", std::to_string(needed), " more must agree.");
  print_line(line.has("--json")
                 ? plain_json(*reply)
                 : concat(approves ? "Approved as " : "Denied as ",
                          common::printable_line(text_member(*reply, "approver")), rest));
  return 0;
} catch (const AnswerRefused& refusal) {
  if (line.has("--json")) {
    print_line(plain_json({{"refused", refusal.what()}}));
  } else {
    const common::Error explained(
        refusal.what(),
        line.has("--as") ? "" : "Unless the policy lists accounts, --as NAME says who answers.");
    std::fputs(common::describe("sandcell", explained).c_str(), stderr);
  }
  return kFellShort;
}

/// Waits a little. False once the input has ended; anything typed meanwhile is dropped.
bool idle_at_terminal() {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  char dropped = 0;
  return ::poll(&input, 1, kWatchIntervalInMilliseconds) <= 0 ||
         ::read(STDIN_FILENO, &dropped, 1) > 0;
}

int watch_requests(const CommandLine& line) {
  if (::isatty(STDIN_FILENO) == 0) {
    throw common::InputError("watch needs a terminal",
                             "A script can use: sandcell approvals --json");
  }
  print_line("Waiting for requests. Ctrl-D ends this.");
  std::set<std::string> seen;
  do {
    for (const Json& request : open_requests_of(line)) {
      const std::string id = text_member(request, "id");
      if (!seen.insert(id).second) {
        continue;
      }
      // What was typed before the request was shown is no answer to it.
      ::tcflush(STDIN_FILENO, TCIFLUSH);
      std::printf("\n%sApprove? Type yes or no, or only Enter to pass: ",
                  request_text(request).c_str());
      std::fflush(stdout);
      const auto typed = common::LineReader(STDIN_FILENO).next();
      if (!typed) {
        return 0;
      }
      const std::string word = common::lowercase(common::trim(*typed));
      if (word == "yes" || word == "y" || word == "no" || word == "n") {
        send_answer(line, id, word.starts_with('y'));
      } else {
        print_line("Left open.");
      }
    }
  } while (idle_at_terminal());
  return 0;
}

}  // namespace

int approvals_command(const Parts& /*parts*/, std::span<const std::string> words) {
  const CommandLine line(words, {"--json"}, {"--as", "--reason", "--cell", "--owner"});
  const auto& operands = line.operands();
  const std::string verb = operands.empty() ? "list" : operands[0];
  if ((verb == "approve" || verb == "deny") && operands.size() == 2) {
    return send_answer(line, operands[1], verb == "approve");
  }
  if ((verb != "list" && verb != "watch") || operands.size() > 1) {
    throw common::InputError("unexpected words: " + common::join(operands, " "),
                             "Use list, watch, approve REQUEST or deny REQUEST.");
  }
  if (verb == "watch") {
    return watch_requests(line);
  }
  const Json requests = open_requests_of(line);
  if (line.has("--json")) {
    print_line(plain_json({{"version", 1}, {"requests", requests}}));
    return 0;
  }
  for (const Json& request : requests) {
    print_line(request_text(request));
  }
  print_line(requests.empty() ? "No request is open."
                              : "Answer with: sandcell approvals approve|deny REQUEST [--as NAME]");
  return 0;
}

}  // namespace gateway
