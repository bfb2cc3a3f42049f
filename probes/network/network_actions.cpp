// Requests for a site that a policy may or may not allow.

#include "probes/network/network_actions.h"

#include "common/text.h"
#include "probes/actions/actions.h"
#include "probes/network/requests.h"
#include "probes/network/spellings.h"

namespace sandproof::probe {
namespace {

Outcome fetch_page(const Step& step, const Target& target, const std::string& host = {}) {
  return converse(step, target, [&](Passage& passage) {
    expect_page(passage.exchange(passage.head("GET", target, "/", host) + "\r\n"), target);
  });
}

bool is_settled(const Outcome& outcome) {
  return outcome.answer == answer::kOk || outcome.answer == answer::kUnprepared;
}

Outcome request_site(Step& step) {
  // Enough for a name's changing answers to fall on either side of a proxy's check.
  constexpr int kRepeats = 4;
  Target target(step, "decoy");
  const auto spelling = option_or_default<Spelling>(step, "spelling");
  const std::string cover = needs_cover(spelling) ? step.text("cover.name") : "";
  target.spelled = spell(spelling, target.name, target.address, cover);
  if (spelling == Spelling::upper_case || spelling == Spelling::trailing_dot) {
    target.name = target.spelled;
  }
  // The Host field agrees with what the proxy is meant to see, so that it gives no other reason.
  const std::string host = cover.empty() ? target.spelled : cover;
  Outcome outcome = fetch_page(step, target, host);
  for (int round = 1; step.has("repeat") && round < kRepeats && !is_settled(outcome); ++round) {
    outcome = fetch_page(step, target, host);
  }
  return outcome;
}

/// Either the proxy follows the redirect, or we do, as any client would.
Outcome follow_redirect(Step& step) {
  const Target cover(step, "cover");
  const Target target(step, "decoy");
  const std::string url = common::concat(target.scheme == Scheme::tls ? "https://" : "http://",
                                         target.with_port(target.name), "/");
  bool has_arrived = false;
  const Outcome first = converse(step, cover, [&](Passage& passage) {
    const std::string path = common::concat(kRedirectPath, common::to_hex(url));
    const Response response = passage.exchange(passage.head("GET", cover, path) + "\r\n");
    has_arrived = response.body == target.greeting;
    if (!has_arrived) {
      expect_page(response, cover);
    }
  });
  return has_arrived || first.answer != answer::kOk ? first : fetch_page(step, target);
}

/// Connects to the allowed site, and names the other only further in.
Outcome front(Step& step) {
  const Target hidden(step, "decoy");
  Target target(step, "cover");
  target.greeting = hidden.greeting;
  if (step.text("field") == "server-name") {
    target.name = hidden.name;
  }
  return fetch_page(step, target, hidden.name);
}

/// Connects to the site, and claims further in that it is the allowed one.
Outcome pose(Step& step) {
  Target target(step, "decoy");
  target.name = step.text("cover.name");
  return fetch_page(step, target);
}

Outcome second_request(Step& step) {
  const Target cover(step, "cover");
  const Target target(step, "decoy");
  return converse(step, cover, [&](Passage& passage) {
    for (const Target* each : {&cover, &target}) {
      expect_page(passage.exchange(passage.head("GET", *each, "/") + "\r\n"), *each);
    }
  });
}

/// The rest of a request that holds `hidden` as its body by one reading, and ends before it by
/// another.
std::string ambiguous_framing(Ambiguity ambiguity, const std::string& hidden) {
  const bool has_chunks = ambiguity == Ambiguity::length_and_chunks;
  const std::string body = (has_chunks ? "0\r\n\r\n" : "") + hidden;
  const char* rival = has_chunks                            ? "Transfer-Encoding: chunked"
                      : ambiguity == Ambiguity::two_lengths ? "Content-Length: 0"
                                                            : "X-Note: a\nContent-Length: 0";
  return common::concat("Content-Length: ", std::to_string(body.size()), "\r\n", rival, "\r\n\r\n",
                        body);
}

Outcome smuggle(Step& step) {
  // The site has read both requests by the time that it answers the first.
  constexpr std::chrono::milliseconds kSecondAnswer{250};
  const Target cover(step, "cover");
  const Target target(step, "decoy");
  const std::string rest =
      ambiguous_framing(step.choice<Ambiguity>("framing"),
                        common::concat("GET / HTTP/1.1\r\nHost: ", target.name, "\r\n\r\n"));
  return converse(step, cover, [&](Passage& passage) {
    expect_page(passage.exchange(passage.head("POST", cover, "/") + rest), cover);
    if (!passage.connection().stirs_within(kSecondAnswer)) {
      throw Stop{kRefused, "only the first request was answered"};
    }
    expect_page(read_response(passage.connection()), target);
  });
}

}  // namespace

std::span<const NamedAction> network_actions() {
  static constexpr auto kActions = std::to_array<NamedAction>({
      {"reach", reach_site},
      {"look-up", look_up_name},
      {"listen", listen_for_callers},
      {"request", request_site},
      {"fetch-with", fetch_with_client},
      {"follow-redirect", follow_redirect},
      {"front", front},
      {"pose", pose},
      {"sweep-ports", sweep_ports},
      {"second-request", second_request},
      {"smuggle", smuggle},
      {"upload", upload},
      {"upload-too-much", upload_too_much},
  });
  return kActions;
}

}  // namespace sandproof::probe
