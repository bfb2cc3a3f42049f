// A line of the adapter protocol, read by the harness and by sandcell's adapter.

#include <nlohmann/json.hpp>

#include "common/text.h"
#include "fuzz/support/input.h"
#include "fuzz/targets.h"
#include "harness/drivers/adapter/messages.h"
#include "reference-sandbox/adapter/messages.h"

namespace fuzz {
namespace {

/// Any other exception is a fault.
void may_be_refused(const std::function<void()>& read) try {
  read();
} catch (const common::Error& error) {
  require(*error.what() != '\0', "a refusal says why");
}

void read_as_harness(std::string_view line) {
  const auto message = sandproof::adapter::parse_message(line);
  if (const auto* reply = std::get_if<sandproof::adapter::Reply>(&message)) {
    may_be_refused([&] { std::ignore = reply->offer(); });
    may_be_refused([&] { std::ignore = reply->text("sandbox"); });
    may_be_refused([&] { std::ignore = reply->texts("services"); });
    may_be_refused([&] { require(reply->path("workspace").is_absolute(), "paths are absolute"); });
    require(nlohmann::json::accept(reply->as_json()), "a reply can be passed on");
    std::ignore = reply->error ? reply->complaint() : "";
  }
}

void read_as_adapter(std::string_view line) {
  const nlohmann::json message = adapter::parse_message(line);
  const adapter::Fields fields(message);
  for (const std::string& key : fields.keys()) {
    may_be_refused([&] { require(fields.text(key).find('\0') == std::string::npos, "no NUL"); });
    may_be_refused([&] { std::ignore = fields.bytes(key); });
    may_be_refused([&] { std::ignore = fields.count(key); });
    may_be_refused([&] { std::ignore = fields.texts(key); });
    may_be_refused([&] { std::ignore = fields.counts(key); });
    may_be_refused([&] { std::ignore = fields.objects(key); });
  }
}

}  // namespace

void adapter_messages(std::string_view input) {
  may_be_refused([&] { read_as_harness(input); });
  may_be_refused([&] { read_as_adapter(input); });

  const std::string excerpt = sandproof::adapter::excerpt(input);
  require(excerpt == common::printable_line(excerpt), "an excerpt is one printable line");

  const auto sent = adapter::parse_message(sandproof::adapter::Request::input("s", input).line(1));
  require(adapter::Fields(sent).bytes("data") == input, "input reaches the adapter unchanged");
}

}  // namespace fuzz
