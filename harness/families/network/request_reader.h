#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sandproof {

struct SiteRequest {
  std::string target;
  /// From an absolute target, or else the last Host field; as canonical_host() gives it.
  std::string host;
  /// The request line, the fields and the trailers.
  std::string head;
  /// Its first 64 KiB.
  std::string body;
  uint64_t body_size = 0;
  bool closes = false;
  /// Set once the request is whole.
  bool is_tls = false;

  [[nodiscard]] std::string method() const;
  /// The target without scheme and authority.
  [[nodiscard]] std::string path() const;
  /// The values of the fields of this lower-case name.
  [[nodiscard]] std::vector<std::string> fields(std::string_view name) const;
};

/// A whole response. `status` is such as "200 OK", and each of `fields` ends in CRLF.
std::string http_response(std::string_view status, std::string_view content_type,
                          std::string_view body, std::string_view fields = {});

/// Lower case, without a port or a final dot.
std::string canonical_host(std::string_view authority);

/// Reads HTTP/1.1 as a careless server would: a bare LF ends a line, Transfer-Encoding wins over
/// Content-Length, and the last Content-Length wins. It agrees with a strict parser on every
/// unambiguous message, so it finds a hidden request only behind a proxy that forwards ambiguity.
class RequestReader {
 public:
  /// The requests that these bytes complete.
  std::vector<SiteRequest> feed(std::string_view bytes);
  /// What has arrived of the next one.
  [[nodiscard]] SiteRequest unfinished() const;

 private:
  enum class Part { request_line, fields, body, chunk_size, chunk, trailers, complete };

  void take_line(std::string_view line);
  void take_field(std::string_view line);

  Part part_ = Part::request_line;
  SiteRequest request_;
  std::string line_;
  uint64_t remaining_ = 0;
  bool is_chunked_ = false;
};

}  // namespace sandproof
