#include "reference-sandbox/cell/recorder_line.h"

#include <poll.h>

#include <cstdio>

#include "reference-sandbox/cell/state.h"

namespace cell {
namespace {

/// It may have a large workspace to compare.
constexpr int kRecorderPatienceInMilliseconds = 600000;

std::string ended_by_nul(const std::vector<std::string>& parts) {
  std::string text;
  for (const auto& part : parts) {
    text.append(part).push_back('\0');
  }
  return text;
}

std::vector<std::string> leftovers_of(const Record& record) {
  std::vector<std::string> left;
  const auto init = ProcessHandle::find(record.first(Fact::Init));
  if (init && !init->wait(std::chrono::milliseconds(0))) {
    left.emplace_back("processes");
  }
  for (const auto& cgroup : record.all(Fact::Cgroup)) {
    if (::access(cgroup.c_str(), F_OK) == 0) {
      left.push_back(cgroup);
    }
  }
  return left;
}

}  // namespace

std::vector<std::string> RecorderMessage::parts() const {
  std::vector<std::string> all;
  for (size_t start = 0; start < text.size(); start += all.back().size() + 1) {
    all.emplace_back(text.c_str() + start);
  }
  return all;
}

void say(const Channel& line, Word word, std::string_view text) {
  line.send_text(std::string(1, static_cast<char>(word)).append(text));
}

std::optional<RecorderMessage> hear(const Channel& line) {
  const auto text = line.receive_text();
  if (!text || text->empty()) {
    return std::nullopt;
  }
  return RecorderMessage{static_cast<Word>(text->front()), text->substr(1)};
}

common::UniqueFd RecorderLine::open() {
  auto [own, other] = Channel::make_pair();
  line_ = std::move(own);
  return other.release();
}

void RecorderLine::begin(const std::vector<std::string>& command, common::UniqueFd observation,
                         const common::UniqueFd& renames) {
  observation_ = std::move(observation);
  if (line_ && observation_) {
    say(*line_, Word::Begin, ended_by_nul(command));
    line_->send_descriptor(observation_.get());
    if (renames) {
      line_->send_descriptor(renames.get());
    }
  }
}

std::string RecorderLine::reason_to_stop() {
  const auto message = hear(*line_);
  return message ? message->text : "the loss of its recorder";
}

std::optional<std::string> RecorderLine::await(Word word) {
  pollfd readable{.fd = fd(), .events = POLLIN};
  while (TEMP_FAILURE_RETRY(::poll(&readable, 1, kRecorderPatienceInMilliseconds)) == 1) {
    const auto message = hear(*line_);
    if (!message) {
      break;
    }
    if (message->word == word) {
      return message->text;
    }
    late_reason_ = message->text;
  }
  line_.reset();
  return std::nullopt;
}

void RecorderLine::cell_has_ended(const Plan& plan, const std::string& id, const Outcome& outcome) {
  if (line_) {
    record_ = Record::open(runtime_directory(), id);
    say(*line_, Word::Ended, outcome_json(plan, id, outcome));
    await(Word::Noted);
  }
}

void RecorderLine::cell_is_gone(Outcome& outcome) {
  if (recorder_.pid() == 0) {
    return;
  }
  if (line_) {
    say(*line_, Word::Gone,
        ended_by_nul(record_ ? leftovers_of(*record_) : std::vector<std::string>()));
  }
  outcome.trail_head = (line_ ? await(Word::Closed) : std::nullopt).value_or("");
  if (outcome.failed || !outcome.stopped_for.empty()) {
    return;
  }
  if (outcome.trail_head.empty() && observation_) {
    std::fputs("sandcell: the recorder failed, so the audit trail lacks its end\n", stderr);
    outcome.failed = true;
    outcome.status = kOwnFailure;
  } else if (!late_reason_.empty() && !outcome.limit && !outcome.killed) {
    // The command beat the kill, or an export was stopped. Neither is a success.
    outcome.stopped_for = late_reason_;
    outcome.status = kEndedByForce;
  }
}

}  // namespace cell
