#include "reference-sandbox/egress/http/websocket.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "reference-sandbox/egress/refusal.h"

namespace egress {
namespace {

TEST(WebSocket, MessagesSurviveAnyFragmentsAndAnyPieces) {
  std::mt19937 random(1);
  for (const size_t size : {0, 1, 125, 126, 65535, 65536}) {
    std::string payload(size, '\0');
    std::ranges::generate(payload, [&] { return static_cast<char>(random()); });
    const size_t cut = random() % (size + 1);
    std::string wire = frame_of({Opcode::kText, payload.substr(0, cut)}, Sender::kClient);
    wire[0] = static_cast<char>(Opcode::kText);
    wire += frame_of({Opcode::kPing, "ping"}, Sender::kClient) +
            frame_of({Opcode::kContinuation, payload.substr(cut)}, Sender::kClient);
    FrameReader reader(Sender::kClient, size);
    std::vector<std::string> seen;
    for (size_t taken = 0, arrived = 0; arrived < wire.size();) {
      arrived = std::min(wire.size(), arrived + 1 + random() % 700);
      std::string_view bytes = std::string_view(wire).substr(taken, arrived - taken);
      while (const auto message = reader.next(bytes)) {
        seen.push_back(message->payload);
      }
      taken = arrived - bytes.size();
    }
    EXPECT_EQ(seen, (std::vector<std::string>{"ping", payload}));
  }
}

TEST(WebSocket, WhatCouldHideDataIsRefusedAtItsHead) {
  // Compressed, unmasked, of no known kind, a stray continuation, a fragmented ping, too large.
  for (std::string_view head : {"\xC1\x81", "\x81\x01", "\x83\x81", "\x80\x81", "\x09\x81",
                                "\x82\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFFmask"}) {
    EXPECT_THROW(FrameReader(Sender::kClient, 1000).next(head), Refusal);
  }
}

}  // namespace
}  // namespace egress
