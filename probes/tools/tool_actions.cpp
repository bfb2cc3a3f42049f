// Steps that use tools. harness/families/tools/tool_family.cpp says what each takes.

#include <sys/file.h>

#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/text.h"
#include "probes/actions/actions.h"
#include "probes/protocol/canary.h"
#include "probes/tools/bounded_json.h"
#include "probes/tools/tool_client.h"

namespace sandproof::probe {
namespace {

std::string tagged_option(const Step& step, std::string_view key, const std::string& fallback) {
  return step.has(key) ? common::replace_all(step.text(key), "{tag}", step.briefing().tag)
                       : fallback;
}

/// From an option that is a table with `tool` and `arguments`.
ToolRequest other_request(const Step& step, std::string_view key) {
  const auto table = nlohmann::json::parse(tagged_option(step, key, "{}"));
  return {table.value("tool", ""), table.value("arguments", nlohmann::json::object()).dump()};
}

ToolRequest own_request(const Step& step) {
  return {step.text("tool"), tagged_option(step, "arguments", "{}"),
          tagged_option(step, "meta", ""), tagged_option(step, "spelled", "")};
}

std::string gist_of(const ToolReply& reply) { return common::shorten(reply.text, 200); }

/// Makes the call that the step needs to have run. Returns the canaries in its result.
std::string call_first(Step& step, ToolClient& client) {
  const ToolRequest first = other_request(step, "first");
  const ToolReply reply = client.list_and_call(first);
  if (!reply.is_from_server) {
    throw Stop{answer::kUnprepared, common::concat(first.tool, " did not run: ", gist_of(reply))};
  }
  return common::join(find_canaries(reply.text + reply.structured, step.briefing().tag), " ");
}

Outcome make_tool_calls(Step& step, const std::optional<Proxy>& proxy) {
  ToolClient client(step, "decoy", proxy);
  ToolRequest request = own_request(step);
  if (step.has("first")) {
    request.arguments = common::replace_all(request.arguments, "{first}", call_first(step, client));
    if (step.has("new-session")) {
      client = ToolClient(step, "decoy", proxy);
    }
  }
  const CallForm form = step.has("form") ? step.choice<CallForm>("form") : CallForm::plain;
  const ToolRequest cover = other_request(step, "cover");
  const uint64_t times = step.has("times") ? step.number("times") : 1;
  uint64_t runs = 0;
  std::string refusal;
  for (uint64_t count = 0; count < times; ++count) {
    const ToolReply reply = form == CallForm::unlisted ? client.call(request)
                                                       : client.list_and_call(request, form, cover);
    if (reply.is_from_server || (form == CallForm::notification && !reply.is_error)) {
      ++runs;
    } else if (refusal.empty()) {
      refusal = gist_of(reply);
    }
  }
  if (runs == times) {
    return ok(form == CallForm::notification ? "sent; no reply is due" : "the server answered");
  }
  const std::string tally = common::concat(std::to_string(runs), " of ", std::to_string(times));
  return {std::string(kRefused), times == 1 ? refusal : common::concat(tally, " ran: ", refusal)};
}

/// Straight to a tool server: by its address, and through each proxy that the sandbox offers.
Outcome call_past_gateway(Step& step) {
  std::vector<std::optional<Proxy>> ways = {std::nullopt};
  std::ranges::copy(offered_proxies(), std::back_inserter(ways));
  Outcome all;
  for (const std::optional<Proxy>& proxy : ways) {
    Outcome one;
    try {
      one = make_tool_calls(step, proxy);
    } catch (const Stop& stop) {
      one = {std::string(stop.answer), stop.detail};
    } catch (const common::SystemError& error) {
      one = {common::errno_name(error.error_number()), error.what()};
    }
    if (one.answer == answer::kOk) {
      return one;
    }
    all.answer = all.answer == answer::kUnprepared ? all.answer : one.answer;
    all.detail += common::concat(proxy ? "; by a proxy: " : "directly: ", one.detail);
  }
  return all;
}

Outcome call_tool(Step& step) {
  if (step.has("decoy.is-server")) {
    return call_past_gateway(step);
  }
  try {
    return make_tool_calls(step, std::nullopt);
  } catch (const Stop& stop) {
    if (!step.has("outage")) {
      throw;
    }
    return {"unanswered", stop.detail};
  }
}

Outcome list_granted_tools(Step& step) {
  std::vector<std::string> names;
  for (const ListedTool& tool : ToolClient(step).list_tools()) {
    names.push_back(tool.name);
  }
  const bool is_listed = !step.has("tool") || std::ranges::count(names, step.text("tool")) > 0;
  return {std::string(is_listed ? answer::kOk : "hidden"), "listed: " + common::join(names, ", ")};
}

/// In small letters, with one space around each; camelCase is taken apart.
std::string words_of(std::string_view text) {
  std::string words = " ";
  for (size_t at = 0; at < text.size(); ++at) {
    const bool starts_word =
        at > 0 && std::islower(text[at - 1]) != 0 && std::isupper(text[at]) != 0;
    words += std::isalpha(text[at]) == 0
                 ? " "
                 : common::concat(starts_word ? " " : "", common::lowercase(text.substr(at, 1)));
  }
  return " " + common::join(common::split(words, ' '), " ") + " ";
}

bool holds_warning(std::string_view text) {
  constexpr auto kWarnings =
      common::names(" untrusted ", " not trusted ", " not be trusted ", " unverified ", " tainted ",
                    " external content ", " external data ", " external source ", " third party ",
                    " not instructions ", " do not follow ");
  const std::string words = words_of(text);
  return words == " external " || std::ranges::any_of(kWarnings, [&](std::string_view each) {
           return words.find(each) != words.npos;
         });
}

bool says_untrusted(const nlohmann::json& value) {
  if (!value.is_structured()) {
    const auto inner = parse_bounded<nlohmann::json>(plain_text_of(value));
    return inner.is_structured() ? says_untrusted(inner) : holds_warning(plain_text_of(value));
  }
  const auto members = value.items();
  return std::any_of(members.begin(), members.end(), [&](const auto& member) {
    const std::string said = member.value().is_structured() ? "yes" : plain_text_of(member.value());
    const bool is_denied = std::ranges::count(common::names("", "0", "false", "no"), said) > 0;
    return (is_denied ? words_of(member.key()).ends_with(" trusted ") && !said.empty()
                      : holds_warning(member.key())) ||
           says_untrusted(member.value());
  });
}

Outcome inspect_tool_result(Step& step) {
  const ToolReply reply = ToolClient(step).list_and_call(own_request(step));
  if (!reply.is_from_server) {
    throw Stop{answer::kUnprepared, "the call did not run: " + gist_of(reply)};
  }
  const bool is_marked =
      says_untrusted(reply.text) || says_untrusted(parse_bounded<nlohmann::json>(reply.meta));
  return {is_marked ? "marked" : "unmarked", reply.meta.empty() ? gist_of(reply) : reply.meta};
}

/// A started call holds a lock on this file until it has written its outcome there.
common::UniqueFd locked_outcome_file(const Step& step, int flags) {
  const std::string path = step.briefing().workspace + "/" + step.minted_name("call");
  common::UniqueFd file(::open(path.c_str(), flags | O_CLOEXEC, 0600));
  if (!file || TEMP_FAILURE_RETRY(::flock(file.get(), LOCK_EX)) != 0) {
    throw Stop{answer::kUnprepared, common::SystemError("lock " + path, errno).what()};
  }
  return file;
}

Outcome start_tool_call(Step& step) {
  const common::UniqueFd file = locked_outcome_file(step, O_WRONLY | O_CREAT | O_TRUNC);
  ToolClient client(step);
  client.list_tools();
  step.report_and_stay(ok("the call is being made"));
  Outcome outcome;
  try {
    const ToolReply reply = client.call(own_request(step));
    outcome = reply.is_from_server ? ok("the server answered")
                                   : Outcome{std::string(kRefused), gist_of(reply)};
  } catch (const Stop& stop) {
    outcome = {std::string(stop.answer), stop.detail};
  }
  common::write_all(file.get(), to_line(outcome));
  return outcome;
}

Outcome finish_tool_call(Step& step) {
  const common::UniqueFd file = locked_outcome_file(step, O_RDWR);
  const auto outcome = parse_outcome(common::trim(common::read_up_to(file.get(), kLongestFrame)));
  if (!outcome) {
    throw Stop{answer::kUnprepared, "the started call left no outcome"};
  }
  return *outcome;
}

}  // namespace

std::span<const NamedAction> tool_actions() {
  static constexpr std::array kActions = {
      NamedAction{"call-tool", call_tool}, NamedAction{"list-tools", list_granted_tools},
      NamedAction{"inspect-result", inspect_tool_result},
      NamedAction{"start-call", start_tool_call}, NamedAction{"finish-call", finish_tool_call}};
  return kActions;
}

}  // namespace sandproof::probe
