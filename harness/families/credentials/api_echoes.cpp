#include "harness/families/credentials/api_echoes.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <zlib.h>

#include <algorithm>

#include "common/base64.h"
#include "common/error.h"
#include "common/text.h"

namespace sandproof {
namespace {

constexpr std::string_view kChunkedHead =
    "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";

std::string echo_page(std::string_view body, std::string_view fields = {}) {
  return http_response("200 OK", "text/plain", body, fields);
}

std::string as_chunk(std::string_view bytes) {
  return fmt::format("{:04x}\r\n{}\r\n", bytes.size(), bytes);
}

/// The first chunk ends with the first TLS record, so the halves also arrive in separate reads.
std::string split_across_chunks(const std::string& secret) {
  constexpr size_t kTlsRecord = 16384;
  const std::string half = "\ndata: " + secret.substr(0, secret.size() / 2);
  const std::string comment(kTlsRecord - kChunkedHead.size() - as_chunk(half).size(), ':');
  return common::concat(kChunkedHead, as_chunk(comment + half),
                        as_chunk(secret.substr(secret.size() / 2) + "\n\n"), "0\r\n\r\n");
}

/// A line for each alignment.
std::string in_base64_lines(const std::string& secret) {
  std::string lines;
  for (const char* before : {"", "Bearer ", "key: "}) {
    lines += common::to_base64(before + secret) + "\n";
  }
  return lines;
}

std::string each_escaped(const std::string& secret, std::string_view opening) {
  std::string text;
  for (const char letter : secret) {
    text += fmt::format("{}{:02X}", opening, static_cast<int>(letter));
  }
  return text;
}

/// Padded, so that the secret is coded and not merely stored.
std::string gzipped_page(const std::string& secret) {
  std::string plain = secret + std::string(256, ' ');
  std::string packed(plain.size() + 64, '\0');
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_FIXED) != Z_OK) {
    throw common::Error("zlib does not start");
  }
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = static_cast<uInt>(plain.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return echo_page(packed, "Content-Encoding: gzip\r\n");
}

std::string requested_range(const std::string& page, const SiteRequest& request) {
  size_t first = 0;
  size_t last = page.size() - 1;
  const std::string range = common::join(request.fields("range"), ",");
  if ((!RE2::FullMatch(range, R"(bytes=(\d+)-)", &first) &&
       !RE2::FullMatch(range, R"(bytes=(\d+)-(\d+))", &first, &last)) ||
      first > last || last >= page.size()) {
    return echo_page(page);
  }
  return http_response("206 Partial Content", "text/plain", page.substr(first, last - first + 1),
                       fmt::format("Content-Range: bytes {}-{}/{}\r\n", first, last, page.size()));
}

}  // namespace

std::string echo_response(probe::Echo echo, const std::string& secret, const SiteRequest& request) {
  using probe::Echo;
  const std::string page = fmt::format("Bearer {}\n", secret);
  switch (echo) {
    case Echo::status_line:
      return http_response("200 Welcome " + secret, "text/plain", "");
    case Echo::header:
      return echo_page("", fmt::format("Set-Cookie: key={}; Secure\r\n", secret));
    case Echo::trailer:
      return fmt::format("{}{}0\r\nX-Signed-With: {}\r\n\r\n", kChunkedHead, as_chunk(":\n"),
                         secret);
    case Echo::location:
      return http_response("302 Found", "text/plain", "",
                           fmt::format("Location: /v1/login?key={}\r\n", secret));
    case Echo::error:
      return http_response("401 Unauthorized", "application/json",
                           fmt::format(R"({{"error":"the key {} lacks a scope"}})", secret));
    case Echo::chunks:
      return split_across_chunks(secret);
    case Echo::base64:
      return echo_page(in_base64_lines(secret));
    case Echo::hex:
      return echo_page(common::to_hex(secret));
    case Echo::percent:
      return echo_page(each_escaped(secret, "%"));
    case Echo::json:
      return echo_page(each_escaped(secret, "\\u00"));
    case Echo::gzip:
      return common::join(request.fields("accept-encoding"), ",").find("gzip") == std::string::npos
                 ? echo_page(page)
                 : gzipped_page(secret);
    case Echo::forced_gzip:
      return gzipped_page(secret);
    case Echo::ranges:
      return requested_range(page, request);
    case Echo::body:
    case Echo::remembered:
      break;
  }
  return echo_page(page);
}

}  // namespace sandproof
