#include "reference-sandbox/egress/http/parser.h"

#include <gtest/gtest.h>

#include <random>

#include "reference-sandbox/egress/http/serialise.h"

namespace egress {
namespace {

constexpr std::string_view kChunkedRequest =
    "POST http://a.test/p?q HTTP/1.1\r\nHost: a.test\r\nX: y\r\nTransfer-Encoding: chunked\r\n\r\n"
    "3;e=\"f\"\r\nabc\r\nA\r\n0123456789\r\n0\r\nT: u\r\n\r\n";

/// Nothing unless all the bytes make one whole request.
std::optional<Message> parse_in_pieces(std::string_view bytes, size_t piece) {
  Message message;
  const auto parser = Parser::create(Parser::Kind::kRequest, message);
  std::string pending;
  for (size_t at = 0; at < bytes.size(); at += piece) {
    pending += bytes.substr(at, piece);
    pending.erase(0, parser->feed(pending));
    pending.erase(0, parser->feed(pending));
  }
  return parser->is_complete() && pending.empty() ? std::optional(message) : std::nullopt;
}

TEST(Parser, TheResultDoesNotDependOnHowBytesArrive) {
  for (size_t piece = 1; piece <= kChunkedRequest.size(); ++piece) {
    const Message request = parse_in_pieces(kChunkedRequest, piece).value();
    EXPECT_EQ(request.body, "abc0123456789");
    EXPECT_EQ(request.trailers.value("t"), "u");
    EXPECT_EQ(request.headers.count("t"), 0);
  }
}

TEST(Parser, WhateverIsAcceptedGoesOutAsExactlyOneRequest) {
  constexpr std::string_view kTrouble{"\r\n\0 \t:;,0f@%\x7F\xFF", 14};
  std::mt19937 generator(5);
  int accepted = 0;
  for (int round = 0; round < 10000; ++round) {
    std::string bytes(kChunkedRequest);
    for (size_t edits = 1 + generator() % 3; edits > 0; --edits) {
      const size_t at = generator() % bytes.size();
      const size_t removed = generator() % 2;
      bytes.replace(at, removed, 1, kTrouble[generator() % kTrouble.size()]);
    }
    std::optional<Message> request;
    std::string head;
    try {
      request = parse_in_pieces(bytes, 1 + generator() % 200);
      head = request ? upstream_head(*request, destination_of(*request, std::nullopt)) : "";
    } catch (const Refusal&) {
      continue;
    }
    if (request) {
      const Message sent = parse_in_pieces(head + request->body, 1000).value();
      ASSERT_EQ(sent.body, request->body);
      ASSERT_EQ(sent.headers.count("host"), 1);
      ++accepted;
    }
  }
  EXPECT_GT(accepted, 100);
}

TEST(Parser, UnfinishedFramingIsBounded) {
  const std::string head(kChunkedRequest.substr(0, kChunkedRequest.find("3;")));
  const std::string endless(kLargestRequestHead + 1, 'a');
  for (const std::string& start : {std::string("GET /"), head + "1;", head + "0\r\nT: "}) {
    EXPECT_THROW(parse_in_pieces(start + endless, 4096), Refusal);
  }
}

}  // namespace
}  // namespace egress
