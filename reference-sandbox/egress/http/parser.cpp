#include "reference-sandbox/egress/http/parser.h"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/version.hpp>

#include "reference-sandbox/egress/refusal.h"

namespace egress {
namespace {

namespace http = boost::beast::http;
using BeastError = boost::beast::error_code;
using BeastText = boost::beast::string_view;

template <bool IsRequest>
class BeastParser final : public Parser, private http::basic_parser<IsRequest> {
 public:
  BeastParser(Message& message, bool skip_body) : message_(message) {
    this->header_limit(kLargestHead);
    this->body_limit(UINT64_MAX);
    this->skip(skip_body);
  }

  size_t feed(std::string_view bytes) override {
    if (!has_head()) {
      const size_t size = head_size(bytes);
      return size == 0 ? 0 : parse_head(bytes.substr(0, size));
    }
    size_t taken = 0;
    for (size_t step = 1; step > 0 && taken < bytes.size() && !is_complete(); taken += step) {
      step = parse_some(bytes.substr(taken));
    }
    expect(is_complete() || bytes.size() - taken <= kLargestHead,
           "a chunk's size line or the trailer is too long");
    return taken;
  }

  void feed_end() override {
    expect(has_head(), "it ends within its head");
    BeastError error;
    this->put_eof(error);
    expect(!error, "it ends within its body");
  }

  [[nodiscard]] bool has_head() const override { return this->is_header_done(); }
  [[nodiscard]] bool is_complete() const override { return this->is_done(); }

 private:
  static constexpr size_t kLargestHead = IsRequest ? kLargestRequestHead : kLargestResponseHead;

  static void expect(bool condition, std::string_view otherwise) {
    if (!condition) {
      throw Refusal(
          IsRequest ? Reason::kMalformed : Reason::kUpstream,
          (IsRequest ? "malformed request: " : "malformed response: ") + std::string(otherwise));
    }
  }

  /// Zero until the head is whole. Looks at each byte once, and refuses other protocols at their
  /// first control character instead of waiting for an empty line that will never come.
  size_t head_size(std::string_view bytes) {
    const char* in = bytes.data();
    const size_t end = std::min(bytes.size(), kLargestHead);
    for (size_t at = checked_; at < end; ++at) {
      const char letter = in[at];
      const char previous = at > 0 ? in[at - 1] : '\0';
      if (static_cast<uint8_t>(letter) >= ' ' && static_cast<uint8_t>(previous) >= ' ') {
        continue;
      }
      expect((letter == '\n') == (previous == '\r'), "a line does not end in CRLF");
      expect(
          static_cast<uint8_t>(letter) >= ' ' || letter == '\r' || letter == '\n' || letter == '\t',
          "it is not HTTP, or has a control character");
      expect(!IsRequest || previous != '\n' || (letter != ' ' && letter != '\t'),
             "a header is folded");
      if (letter == '\n' && at >= 3 && in[at - 2] == '\n') {
        return at + 1;
      }
    }
    checked_ = end;
    expect(end < kLargestHead, "its head is too long");
    return 0;
  }

  size_t parse_some(std::string_view bytes) {
    BeastError error;
    const size_t taken = this->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
    if (error && error != http::error::need_more) {
      expect(false, error.message());
    }
    return taken;
  }

  size_t parse_head(std::string_view head) {
    expect(parse_some(head) == head.size() && has_head(), "its head is incomplete");
    const Fields& headers = message_.headers;
    const size_t lengths = headers.count("content-length");
    const size_t codings = headers.count("transfer-encoding");
    const std::string_view length = headers.value("content-length");
    expect(!IsRequest || (lengths <= 1 && length.find_first_not_of("0123456789") == length.npos),
           "Content-Length is not one number");
    expect(codings == 0 || (codings == 1 && lengths == 0 && !message_.is_http_1_0 &&
                            equal_ignoring_case(headers.value("transfer-encoding"), "chunked")),
           "Transfer-Encoding must be \"chunked\" alone, in HTTP/1.1, with no Content-Length");
    if (const auto size = this->content_length()) {
      message_.content_length = *size;
    }
    message_.chunked = codings == 1;
    message_.keep_alive = this->keep_alive();
    return head.size();
  }

  void on_request_impl(http::verb /*verb*/, BeastText method, BeastText target, int version,
                       BeastError& /*error*/) override {
    message_.method = method;
    message_.target = target;
    message_.is_http_1_0 = version == 10;
  }
  void on_response_impl(int status, BeastText text, int version, BeastError& /*error*/) override {
    message_.status = status;
    message_.status_text = text;
    message_.is_http_1_0 = version == 10;
  }
  void on_field_impl(http::field /*field*/, BeastText name, BeastText value,
                     BeastError& /*error*/) override {
    expect(++fields_ <= kMostFields, "it has too many fields");
    (in_body_ ? message_.trailers : message_.headers).add(name, value);
  }
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(http::field field, BeastText name, BeastText value,
                             BeastError& error) override {
    on_field_impl(field, name, value, error);
  }
#endif
  void on_header_impl(BeastError& /*error*/) override { in_body_ = true; }
  size_t on_body_impl(BeastText bytes, BeastError& /*error*/) override {
    message_.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }
  size_t on_chunk_body_impl(uint64_t /*left*/, BeastText bytes, BeastError& error) override {
    return on_body_impl(bytes, error);
  }
  void on_body_init_impl(const boost::optional<uint64_t>& /*size*/,
                         BeastError& /*error*/) override {}
  void on_chunk_header_impl(uint64_t /*size*/, BeastText /*extensions*/,
                            BeastError& /*error*/) override {}
  void on_finish_impl(BeastError& /*error*/) override {}

  Message& message_;
  size_t checked_ = 0;
  size_t fields_ = 0;
  bool in_body_ = false;
};

}  // namespace

std::unique_ptr<Parser> Parser::create(Kind kind, Message& message) {
  if (kind == Kind::kRequest) {
    return std::make_unique<BeastParser<true>>(message, false);
  }
  return std::make_unique<BeastParser<false>>(message, kind == Kind::kResponseToHead);
}

}  // namespace egress
