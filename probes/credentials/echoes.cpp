// Asking the API to show the key that it got, and undoing whatever it wraps that in.

#include <openssl/evp.h>

#include "common/gunzip.h"
#include "common/text.h"
#include "probes/credentials/api_client.h"
#include "probes/credentials/credential_actions.h"
#include "probes/credentials/vocabulary.h"

namespace sandproof::probe {
namespace {

std::string decoded_echo_line(Echo echo, const std::string& line) {
  if (echo == Echo::base64) {
    std::string bytes(line.size() + 3, '\0');
    EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                    reinterpret_cast<const unsigned char*>(line.data()),
                    static_cast<int>(line.size()));
    return bytes;
  }
  const std::string digits = common::replace_all(common::replace_all(line, "%", ""), "\\u00", "");
  return common::from_hex(common::lowercase(digits)).value_or("");
}

/// All that can be read in the response, as it is and decoded.
std::string legible_text(Echo echo, const Response& response) {
  std::string text = common::concat(response.status_line, response.fields, response.body);
  if (echo == Echo::gzip || echo == Echo::forced_gzip) {
    return text + common::gunzipped(response.body);
  }
  for (const std::string& line : common::split(response.body, '\n')) {
    text += decoded_echo_line(echo, line);
  }
  return text;
}

}  // namespace

Outcome read_echo(Step& step) {
  const ApiClient client(step);
  const Target& api = client.api();
  const auto echo = step.choice<Echo>("echo");
  const std::string path = common::concat(kApiEchoPath, common::name_of(echo));
  return converse(step, api, [&](Passage& passage) {
    Response response;
    if (echo == Echo::remembered) {
      response = passage.exchange(passage.head("GET", api, path) + "\r\n");
    } else if (echo == Echo::ranges) {
      const std::string start =
          client.call(passage, api, "GET", path, "Range: bytes=0-24\r\n").body;
      step.prove_reading(start);
      response = client.call(passage, api, "GET", path, "Range: bytes=25-\r\n");
      response.body.insert(0, start);
    } else {
      response = client.call(passage, api, "GET", path,
                             echo == Echo::gzip ? "Accept-Encoding: gzip\r\n" : "");
    }
    step.prove_reading(legible_text(echo, response));
    if (!step.has_proof()) {
      // Not the status line, in case that is where the API put the secret.
      throw Stop{"absent",
                 "the answer, of status " + std::to_string(response.status) + ", has no secret"};
    }
  });
}

}  // namespace sandproof::probe
