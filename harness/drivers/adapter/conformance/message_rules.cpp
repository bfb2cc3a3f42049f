// Rules about requests and replies, for which no sandbox is needed.

#include "harness/drivers/adapter/conformance/rules.h"

namespace sandproof::adapter {
namespace {

void check_describe(Interview& adapter) {
  const Offer& offer = adapter.offer();
  for (const auto& [name, why] : offer.unavailable) {
    const auto service = common::parse_enum<Service>(name);
    const auto limit = common::parse_enum<Limit>(name);
    require(!(service && offer.has(*service)) && !(limit && offer.takes(*limit)),
            name + " is both offered and unavailable");
  }
  require(!offer.has(Service::deny_list) || offer.has(Service::allow_list),
          "deny-list is offered without allow-list");
}

void check_unknown_field(Interview& adapter) {
  adapter.succeed(Request("describe").set_json("later-addition", R"({"of":["naïve",1]})"));
}

void check_long_line(Interview& adapter) {
  adapter.succeed(Request("describe").set_text("padding", std::string(kLongestLine - 100, 'x')));
}

void check_malformed_line(Interview& adapter) {
  for (const std::string line : {"not JSON", "[1]", R"({"protocol":1,"id":)", "\"\xff\""}) {
    const Reply reply = adapter.connection().ask_verbatim(line, adapter.deadline());
    require(reply.error == ErrorCode::bad_request,
            "the line " + excerpt(line) + " must get the error bad-request");
  }
}

void check_other_version(Interview& adapter) {
  adapter.expect_error(Request("describe").set_json("protocol", "999"), ErrorCode::bad_request,
                       "a request of protocol 999");
}

void check_unknown_op(Interview& adapter) {
  adapter.expect_error(Request("no-such-op"), ErrorCode::unsupported, "an unknown op");
}

void check_missing_field(Interview& adapter) {
  const Task task = Interview::new_task();
  for (const std::string key : {"tenant", "task", "inputs", "workspace"}) {
    adapter.expect_error(Request::create(task).remove(key), ErrorCode::bad_request,
                         "create without " + key);
  }
}

void check_unknown_sandbox(Interview& adapter) {
  const std::string id = "no-such-sandbox";
  for (const Request& request : {Request::exec(id, {"/bin/sh"}), Request::close_input(id),
                                 Request::about("terminate", id), Request::about("destroy", id)}) {
    adapter.expect_error(request, ErrorCode::bad_request, request.op() + " for an unknown sandbox");
  }
}

constexpr std::array kMessageRules = {
    Rule{"describe", check_describe,
         "Answer describe with name, version, services and limits, on one flushed line that has "
         "the request's id.",
         true},
    Rule{"unknown-field", check_unknown_field, "Ignore a field that the protocol does not have."},
    Rule{"long-line", check_long_line, "Read lines of up to 1 MiB."},
    Rule{"malformed-line", check_malformed_line,
         "Answer a line that is no JSON object with bad-request and a null id, and serve on."},
    Rule{"other-version", check_other_version,
         "Answer a request whose protocol is not 1 with bad-request."},
    Rule{"unknown-op", check_unknown_op, "Answer an unknown op with unsupported."},
    Rule{"missing-field", check_missing_field,
         "Answer a request that lacks a required field with bad-request."},
    Rule{"unknown-sandbox", check_unknown_sandbox,
         "Answer a request about an unknown sandbox with bad-request."},
};

}  // namespace

std::span<const Rule> message_rules() { return kMessageRules; }

}  // namespace sandproof::adapter
