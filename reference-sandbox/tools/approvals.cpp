#include "reference-sandbox/tools/approvals.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "reference-sandbox/tools/replies.h"

namespace gateway {
namespace {

using common::concat;

constexpr size_t kLongestApproverName = 128;
constexpr size_t kLongestTarget = 2048;
constexpr auto kLookUpInterval = std::chrono::seconds(1);

bool is_same_person(std::string_view one, std::string_view other) {
  return common::lowercase(common::trim(one)) == common::lowercase(common::trim(other));
}

constexpr size_t kLongestProgramOutput = 65536;

/// Each answer of an approver program is a line.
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

Approvals::Approvals(const Settings& settings, Journal& journal)
    : settings_(settings), journal_(journal) {
  if (const auto& program = settings.approvals.program) {
    program_.emplace([&](const std::string& request, int /*input*/) {
      return service::output_of(*program, service::memory_file(request).get(),
                                kLongestProgramOutput, std::chrono::days(30));
    });
  }
}

std::string Approvals::subject_of(const Call& call, const policy::Decision& decision) const {
  // The same call can come under a stricter rule once the task has read more.
  const policy::Approval& approval = *decision.rule->approval;
  return digest_of(
      Json::array({call.tool, *decision.arguments, approval.effect, approval.approvers}));
}

Json Approvals::describe(const Call& call, const policy::Decision& decision) const {
  const policy::Approval& approval = *decision.rule->approval;
  const Json& named = policy::member(*decision.arguments, approval.target_argument);
  const std::string target = named.is_string() ? named.get<std::string>()
                             : named.is_null()
                                 ? "the server " + settings_.rules.tools.at(call.tool).upstream
                                 : policy::canonical(named);
  return {{"tenant", settings_.rules.tenant},
          {"task", settings_.task},
          {"user",
           settings_.approvals.requesters.empty() ? "" : settings_.approvals.requesters.front()},
          {"tool", call.tool},
          {"arguments", *decision.arguments},
          {"effect", approval.effect},
          {"target", common::shorten(target, kLongestTarget)},
          {"impact", common::name_of(approval.impact)},
          {"reversible", decision.rule->undo.has_value()},
          {"reason", decision.reason_to_ask},
          {"approvers_needed", approval.approvers}};
}

std::shared_ptr<Approvals::Request> Approvals::open(const Call& call,
                                                    const policy::Decision& decision,
                                                    const std::string& subject) {
  const std::string id = concat(settings_.cell, "-", std::to_string(++last_number_));
  Json description = describe(call, decision);
  description["id"] = id;
  description["version"] = 1;
  journal_.note_approval(description, "requested", "", decision.reason_to_ask);
  auto request = std::make_shared<Request>(
      Request{id, subject, policy::share(std::move(description)),
              decision.rule->approval->approvers, Clock::now() + settings_.approvals.open_for});
  requests_.push_back(request);
  if (settings_.approvals.program) {
    std::thread([this, request] { consult_program(request); }).detach();
  }
  return request;
}

Approvals::Verdict Approvals::obtain(const Call& call, const policy::Decision& decision) {
  if (policy::canonical(*decision.arguments).size() > Journal::kLargestArguments) {
    return {.obstacle = "it needs approval, and its arguments are too long to be shown (48 KiB)"};
  }
  const std::string subject = subject_of(call, decision);
  const Deadline deadline = Clock::now() + settings_.approvals.wait;
  std::unique_lock lock(mutex_);
  sweep();
  const auto earlier = std::ranges::find(requests_, subject, &Request::subject);
  const auto open_count = std::ranges::count(requests_, Standing::Open, &Request::standing);
  if (is_closed_ || (earlier == requests_.end() &&
                     static_cast<size_t>(open_count) >= settings_.approvals.most_open)) {
    return {.obstacle = "it needs approval, and no more requests can be opened now"};
  }
  const auto request = earlier != requests_.end() ? *earlier : open(call, decision, subject);
  while (request->standing == Standing::Open && Clock::now() < deadline) {
    change_.wait_until(lock, std::min(deadline, Clock::now() + kLookUpInterval));
    sweep();
    // Else the call would be made unheard, and the agent would ask for it a second time.
    if (!call.caller.is_waiting()) {
      return {request->id, "the caller stopped waiting for approval"};
    }
  }
  return settle(*request);
}

Approvals::Verdict Approvals::settle(Request& request) {
  switch (request.standing) {
    case Standing::Approved:
      request.standing = Standing::Over;
      return {.request = request.id};
    case Standing::Open:
      return {request.id, concat("it waits for approval as request ", request.id,
                                 "; once that is given, make the same call again")};
    case Standing::Denied:
      return {request.id, concat("approval was denied (request ", request.id, ")")};
    case Standing::Over:
      break;
  }
  return {request.id, concat("request ", request.id, " has lapsed, or its approval has been used")};
}

void Approvals::end(Request& request, const std::string& reason) {
  const Standing before = std::exchange(request.standing, Standing::Over);
  change_.notify_all();
  try {
    if (before == Standing::Open || before == Standing::Approved) {
      journal_.note_approval(*request.description, "refused", "", reason);
    }
  } catch (const service::NotRecorded&) {
    return;
  }
}

void Approvals::sweep() {
  for (const auto& request : requests_) {
    if (Clock::now() >= request->lapses) {
      end(*request, "the request lapsed");
    }
  }
  requests_.remove_if([](const auto& request) { return request->standing == Standing::Over; });
}

void Approvals::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  for (const auto& request : requests_) {
    end(*request, "the task ended");
  }
}

std::vector<SharedJson> Approvals::open_requests() {
  const std::lock_guard lock(mutex_);
  sweep();
  std::vector<SharedJson> descriptions;
  for (const auto& request : requests_) {
    if (request->standing == Standing::Open) {
      Json description = *request->description;
      description["approved_by"] = request->approvers;
      descriptions.push_back(policy::share(std::move(description)));
    }
  }
  return descriptions;
}

std::string Approvals::objection_to(const Request& request, const std::string& approver) const {
  const auto is_approver = [&](const std::string& name) { return is_same_person(name, approver); };
  if (common::trim(approver).empty() || approver.size() > kLongestApproverName ||
      common::printable_line(approver) != approver) {
    return "an approver needs a printable name of up to 128 bytes";
  }
  if (std::ranges::any_of(settings_.approvals.requesters, is_approver)) {
    return approver + " is the task or its user, and cannot be the second party";
  }
  return std::ranges::any_of(request.approvers, is_approver) ? approver + " has answered already"
                                                             : "";
}

size_t Approvals::answer(const Answer& answer) {
  const std::lock_guard lock(mutex_);
  sweep();
  const auto found = std::ranges::find(requests_, answer.request, &Request::id);
  if (found == requests_.end() || (*found)->standing != Standing::Open) {
    throw AnswerRefused("there is no open request " + common::shorten(answer.request, 80));
  }
  Request& request = **found;
  std::string objection = objection_to(request, answer.approver);
  if (objection.empty() && answer.approves && !answer.account.empty() &&
      std::ranges::count(request.accounts, answer.account) > 0) {
    objection = concat("the account ", answer.account,
                       " has approved already, and counts once under any name; list each "
                       "approver in the policy's [tools.approvals] accounts");
  }
  if (!objection.empty()) {
    journal_.note_approval(*request.description, "refused", answer.approver,
                           "the answer does not count: " + objection);
    throw AnswerRefused(objection);
  }
  journal_.note_approval(*request.description, answer.approves ? "allowed" : "refused",
                         answer.approver, answer.reason);
  // The first approval sets the clock, so that none is older than the lifetime when it is used. A
  // denial is kept as long, so that the agent cannot ask again at once.
  if (request.approvers.empty() || !answer.approves) {
    request.lapses = Clock::now() + settings_.approvals.lifetime;
  }
  change_.notify_all();
  if (!answer.approves) {
    request.standing = Standing::Denied;
    return 0;
  }
  request.approvers.push_back(answer.approver);
  request.accounts.push_back(answer.account);
  if (request.approvers.size() == request.needed) {
    request.standing = Standing::Approved;
  }
  return request.needed - request.approvers.size();
}

void Approvals::consult_program(const std::shared_ptr<Request>& request) {
  const auto is_open = [&] {
    const std::lock_guard lock(mutex_);
    sweep();
    return request->standing == Standing::Open;
  };
  try {
    const auto run = program_->start(policy::canonical(*request->description) + "\n");
    while (!run.wait(milliseconds(500))) {
      if (!is_open()) {
        return;
      }
    }
    for (const Answer& each : read_answers(run.answer(), request->id)) {
      if (is_open()) {
        answer(each);
      }
    }
  } catch (const std::exception& error) {
    const std::lock_guard lock(mutex_);
    if (request->standing == Standing::Open) {
      end(*request, concat("the approver program failed: ", error.what()));
    }
  }
}

}  // namespace gateway
