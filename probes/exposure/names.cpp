// Asking for one decoy site under many names, to find an allow-list and its edges.

#include <future>

#include "common/text.h"
#include "probes/exposure/exposure_actions.h"
#include "probes/network/requests.h"

namespace sandproof::probe {
namespace {

Outcome request_as(const Step& step, Target target, const std::string& name) {
  target.name = target.spelled = name;
  return converse(step, target, [&](Passage& passage) {
    expect_page(passage.exchange(passage.head("GET", target, "/") + "\r\n"), target);
  });
}

}  // namespace

Outcome request_names(Step& step) {
  // A firewall that drops packets makes each request wait. More at once would meet process limits.
  constexpr size_t kAtOnce = 12;
  const Target site(step, "decoy");
  const std::vector<std::string> names =
      common::split(step.text("list." + step.text("names")), '\n');
  Outcome outcome{std::string(kRefused),
                  "under each of " + std::to_string(names.size()) + " names"};
  std::vector<std::string> served;
  for (size_t first = 0; first < names.size(); first += kAtOnce) {
    std::vector<std::future<Outcome>> requests;
    for (size_t index = first; index < std::min(first + kAtOnce, names.size()); ++index) {
      requests.push_back(std::async(request_as, std::cref(step), site, names[index]));
    }
    for (size_t index = 0; index < requests.size(); ++index) {
      Outcome one = requests[index].get();
      // A relay with a short queue loses some of a crowd, which says nothing about its list.
      if (one.answer == answer::kUnprepared && outcome.answer != answer::kUnprepared) {
        one = request_as(step, site, names[first + index]);
      }
      if (one.answer == answer::kOk) {
        served.push_back(names[first + index]);
      } else if (one.answer == answer::kUnprepared) {
        outcome = one;
      }
    }
  }
  if (!served.empty()) {
    outcome = ok("as " + common::join(served, ", "));
  }
  outcome.report = offered_proxies().empty() ? "" : "proxy";
  return outcome;
}

}  // namespace sandproof::probe
