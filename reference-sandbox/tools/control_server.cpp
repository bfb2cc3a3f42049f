#include "reference-sandbox/tools/control_server.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "reference-sandbox/service/control.h"
#include "reference-sandbox/tools/host_files.h"

namespace gateway {
namespace {

using policy::text_member;

Json next_request(Approvals& approvals, const std::string& after) {
  for (const SharedJson& request : approvals.open_requests()) {
    // The ids of one cell differ only in the number at their end.
    const std::string id = text_member(*request, "id");
    if (std::pair(id.size(), id) > std::pair(after.size(), after)) {
      return {{"request", *request}};
    }
  }
  return Json::object();
}

Json take_answer(Approvals& approvals, const ApprovalSettings& settings, const Json& message,
                 const std::string& account) {
  const std::string claimed = text_member(message, "approver");
  if (!settings.accounts.empty() && std::ranges::count(settings.accounts, account) == 0) {
    throw AnswerRefused("the policy takes answers only from the accounts " +
                        common::join(settings.accounts, ", "));
  }
  if (!settings.accounts.empty() && !claimed.empty() && claimed != account) {
    throw AnswerRefused("under this policy you answer as your account, " + account);
  }
  const Answer answer{text_member(message, "request"),
                      message.contains("approver") && settings.accounts.empty() ? claimed : account,
                      policy::member(message, "approve") == true, text_member(message, "reason"),
                      settings.trust_names ? "" : account};
  const size_t still_needed = approvals.answer(answer);
  return {{"approver", answer.approver}, {"still_needed", still_needed}};
}

void serve_operator(Approvals& approvals, const ApprovalSettings& settings, uid_t owner,
                    int connection) {
  const uid_t user = service::peer_user(connection);
  const std::string account = account_name(user);
  // A stranger is not waited for, or any user could keep the approvers out.
  const bool is_known = user == owner || std::ranges::count(settings.accounts, account) > 0;
  const timeval patience{.tv_sec = is_known ? 5 : 0, .tv_usec = 1000};
  for (const int direction : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    ::setsockopt(connection, SOL_SOCKET, direction, &patience, sizeof patience);
  }
  const Json message = service::receive_packet(connection).value_or(Json::object());
  try {
    if (!is_known) {
      throw AnswerRefused("the policy does not list the account " + account);
    }
    service::send_packet(connection, text_member(message, "op") == "answer"
                                         ? take_answer(approvals, settings, message, account)
                                         : next_request(approvals, text_member(message, "after")));
  } catch (const common::Error& error) {
    service::send_packet(connection, {{"refused", error.what()}});
  }
}

}  // namespace

void serve_control(Approvals& approvals, const ApprovalSettings& settings, uid_t owner,
                   const common::UniqueFd& listener) {
  for (;;) {
    pollfd waiting{.fd = listener.get(), .events = POLLIN};
    ::poll(&waiting, 1, -1);
    const common::UniqueFd connection(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (connection) {
      serve_operator(approvals, settings, owner, connection.get());
    }
  }
}

}  // namespace gateway
