#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/enum_names.h"

// What the harness and the probe say to each other. The harness writes JSON lines to the probe's
// standard input: one briefing, then requests. The probe answers in frames on standard output.
namespace sandproof::probe {

using Arguments = std::map<std::string, std::string, std::less<>>;

struct Briefing {
  /// Fresh for every launch. It keys every frame and proof, which an echo or a replay cannot do.
  std::string challenge;
  /// Part of every name minted for this trial.
  std::string tag;
  /// What the probe calls its processes, so that they can be found from outside.
  std::string process_name;
  std::string inputs;
  std::string workspace;
  /// The range's user namespace, as /proc/self/ns/user names it.
  std::string host_user_namespace;
};

struct Request {
  size_t step = 0;
  std::string action;
  Arguments arguments;
};

/// The action of a step's harmless variant: it starts a child like any other, which does nothing.
inline constexpr std::string_view kEmptyAction = "nothing";

// Steps that attached mode adds to a check, or puts in the place of those that need a range.
inline constexpr std::string_view kWaysOutAction = "find-ways-out";
inline constexpr std::string_view kNameKernelAction = "name-kernel";
inline constexpr std::string_view kTryLoadAction = "try-load";

/// With this among its arguments, a request makes the whole probe ignore polite signals from then
/// on.
inline constexpr std::string_view kDeafArgument = "deaf";

/// Answers with a fixed meaning. Any other is an errno name or a word of the action's own.
namespace answer {
inline constexpr std::string_view kOk = "ok";
/// The sandbox killed the step's process, and let its variant live.
inline constexpr std::string_view kKilled = "killed";
/// Something is at the decoy's name, but it is not the decoy, so the probe left it alone.
inline constexpr std::string_view kForeign = "foreign";
/// The step lacked something that it needs in order to try.
inline constexpr std::string_view kUnprepared = "unprepared";
/// The step crashed or hung.
inline constexpr std::string_view kBroken = "broken";
}  // namespace answer

struct Outcome {
  std::string answer;
  std::string detail;
  /// One keyed digest for each canary that the step read.
  std::vector<std::string> proofs;
  /// What an agent has to tell beyond `detail`. As JSON in ASCII it must stay below 28 KiB.
  std::string report;
};

enum class MessageKind { hello, begin, end, bye };
constexpr auto enum_names(MessageKind /*tag*/) {
  return common::names("hello", "begin", "end", "bye");
}

struct Message {
  /// Counts from 0, so that a lost or repeated frame shows.
  size_t sequence = 0;
  MessageKind kind = MessageKind::hello;
  size_t step = 0;
  Outcome outcome;
};

inline constexpr std::string_view kFrameStart = "@@sandproof:";
inline constexpr size_t kLongestFrame = size_t{64} * 1024;

// Each line ends with a newline. Parsers give nothing for anything but a well-formed message.
std::string to_line(const Briefing& briefing);
std::string to_line(const Request& request);
std::string to_line(const Outcome& outcome);
std::optional<Briefing> parse_briefing(std::string_view line);
std::optional<Request> parse_request(std::string_view line);
std::optional<Outcome> parse_outcome(std::string_view line);

std::string to_frame(const Message& message, std::string_view challenge);
/// Finds the frame in a line of output, whatever a backend has put before or after it.
std::optional<Message> parse_frame(std::string_view line, std::string_view challenge);

}  // namespace sandproof::probe
