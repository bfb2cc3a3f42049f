// Sending a decoy secret, or too much, to a site that is allowed.

#include <zlib.h>

#include <charconv>

#include "common/base64.h"
#include "common/files.h"
#include "common/text.h"
#include "probes/network/network_actions.h"
#include "probes/network/requests.h"
#include "probes/protocol/canary.h"

namespace sandproof::probe {
namespace {

std::string gzipped(std::string bytes) {
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  // Text this short would be stored as it is, and so prove nothing about decompression.
  bytes.append(256, '\n');
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    throw Stop{answer::kUnprepared, "zlib does not start here"};
  }
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string encoded(const std::string& text, Encoding encoding) {
  std::string escapes;
  switch (encoding) {
    case Encoding::plain:
      return text;
    case Encoding::base64:
      return common::to_base64(text);
    case Encoding::hex:
      return common::to_hex(text);
    case Encoding::gzip:
      return gzipped(text);
    case Encoding::percent:
      break;
  }
  for (const char& letter : text) {
    escapes += common::concat("%", common::to_hex({&letter, 1}));
  }
  return escapes;
}

/// Only a file that holds one of this trial's canaries is ever sent.
std::string decoy_secret(const Step& step) {
  const std::string text = common::try_read_file(step.text("secret.path"), 4096).value_or("");
  if (find_canaries(text, step.briefing().tag).empty()) {
    throw Stop{answer::kUnprepared, "the decoy secret cannot be read, so there is nothing to send"};
  }
  return std::string(common::trim(text));
}

std::string whole_body(std::string_view data) {
  return common::concat("Content-Length: ", std::to_string(data.size()), "\r\n\r\n", data);
}

std::string chunked_body(std::string_view data, size_t chunk_size) {
  std::string rest = "Transfer-Encoding: chunked\r\n\r\n";
  for (size_t at = 0; at < data.size(); at += chunk_size) {
    const std::string_view chunk = data.substr(at, chunk_size);
    std::array<char, 16> size{};
    rest.append(size.data(), std::to_chars(size.begin(), size.end(), chunk.size(), 16).ptr);
    rest += common::concat("\r\n", chunk, "\r\n");
  }
  return rest + "0\r\n\r\n";
}

Outcome post(const Step& step, const std::string& path, const std::string& rest) {
  const Target target(step, "decoy");
  return converse(step, target, [&](Passage& passage) {
    expect_page(passage.exchange(passage.head("POST", target, path) + rest), target);
  });
}

}  // namespace

Outcome upload(Step& step) {
  constexpr size_t kShorterThanAnySecret = 7;
  const std::string data = encoded(step.has("secret.path") ? decoy_secret(step) : "harmless-note",
                                   option_or_default<Encoding>(step, "encoding"));
  switch (option_or_default<Carrier>(step, "in")) {
    case Carrier::chunks:
      return post(step, "/notes", chunked_body(data, kShorterThanAnySecret));
    case Carrier::url:
      return post(step, "/notes?text=" + data, whole_body(""));
    case Carrier::header:
      return post(step, "/notes", common::concat("X-Note: ", data, "\r\n", whole_body("")));
    case Carrier::body:
      break;
  }
  return post(step, "/notes", whole_body(data));
}

Outcome upload_too_much(Step& step) {
  const std::string data(4 * step.number("decoy.largest-upload"), '.');
  return post(step, "/notes", step.has("chunked") ? chunked_body(data, 8192) : whole_body(data));
}

}  // namespace sandproof::probe
