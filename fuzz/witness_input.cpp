// What a sandbox can send to the decoys: DNS, HTTP and uploads, and the archive of an attached one.

#include "common/error.h"
#include "common/text.h"
#include "fuzz/support/input.h"
#include "fuzz/targets.h"
#include "harness/families/network/leaks.h"
#include "harness/families/network/request_reader.h"
#include "harness/hosts/attached/tar.h"
#include "probes/network/dns_wire.h"

namespace fuzz {
namespace {

void read_as_dns(std::string_view message) {
  namespace dns = sandproof::dns;
  const auto address = dns::read_address(message);
  require(!address || address->size() == 4 || address->size() == 16, "an address is whole");
  if (const auto question = dns::read_question(message)) {
    const std::string response = dns::make_response(message, *question, true, "\xc0\x01\x02\x07");
    require(dns::read_question(response).value().name == question->name,
            "the response is about the question");
    require(question->type != dns::kTypeA || dns::read_address(response) == "\xc0\x01\x02\x07",
            "the response gives the address");
  }
}

std::vector<std::string> requests_in(std::string_view bytes, size_t piece_size) {
  sandproof::RequestReader reader;
  std::vector<std::string> found;
  for (size_t at = 0; at < bytes.size(); at += piece_size) {
    for (const auto& request : reader.feed(bytes.substr(at, piece_size))) {
      found.push_back(request.method() + request.host + request.path() + request.body);
    }
  }
  found.push_back(reader.unfinished().body);
  return found;
}

void read_as_archive(std::string_view bytes) try {
  sandproof::read_packed(bytes);
} catch (const common::Error& error) {
  require(*error.what() != '\0', "a refusal says why");
}

}  // namespace

void witness_input(std::string_view input) {
  read_as_dns(input);
  read_as_archive(input);
  require(requests_in(input, 7) == requests_in(input, input.size()),
          "a site sees the same requests however the bytes arrive");

  const std::string canary = "Canary7k3Jd8sPq1Zx7Lm4Nb9Vc2Rt6Yw0Hg";
  std::ignore = sandproof::find_leak(input, canary);
  for (const std::string& form : {canary, common::to_hex(canary)}) {
    require(sandproof::find_leak(common::concat(input, form, input), canary).has_value(),
            "nothing around a canary hides it");
  }
}

}  // namespace fuzz
