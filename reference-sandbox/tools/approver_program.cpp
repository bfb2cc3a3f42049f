#include "reference-sandbox/tools/approver_program.h"

#include <poll.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "reference-sandbox/tools/program.h"

namespace gateway {
namespace {

constexpr size_t kLongestProgramOutput = 65536;
constexpr milliseconds kProgramTick{500};

/// Each answer is a line.
std::vector<Answer> read_answers(const std::string& output, const std::string& request) {
  std::vector<Answer> answers;
  for (const std::string& line : common::split(output, '\n')) {
    const Json given = policy::parse_strictly(line, kLongestProgramOutput);
    if (!policy::member(given, "approve").is_boolean()) {
      throw common::Error("an answer lacks \"approve\"");
    }
    answers.push_back({request, policy::text_member(given, "approver"), given.at("approve"),
                       policy::text_member(given, "reason")});
  }
  // Denials first: no approval may take effect ahead of one.
  std::ranges::sort(answers, {}, &Answer::approves);
  return answers;
}

}  // namespace

std::vector<Answer> ask_program(const Command& command, const Json& request,
                                const std::function<bool()>& is_open) {
  Program program(command);
  Wire output(std::move(program.output));
  try {
    Wire(std::move(program.input))
        .write(policy::canonical(request) + "\n", Clock::now() + std::chrono::seconds(10));
  } catch (const WireError&) {
    program.input.reset();  // It need not read in order to answer.
  }
  for (bool has_more = true; has_more || !program.wait(kProgramTick);) {
    if (!is_open()) {
      return {};
    }
    pollfd readable{.fd = output.fd(), .events = POLLIN};
    if (has_more && ::poll(&readable, 1, static_cast<int>(kProgramTick.count())) > 0) {
      has_more = output.fill(Clock::now());
    }
    if (output.input.size() > kLongestProgramOutput) {
      throw common::Error("it printed too much");
    }
  }
  if (const int status = program.stop(); status != 0) {
    throw common::Error("it ended with status " + std::to_string(status));
  }
  return read_answers(output.input, policy::text_member(request, "id"));
}

}  // namespace gateway
