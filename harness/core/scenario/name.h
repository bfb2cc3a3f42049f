#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace sandproof {

/// One of an open set of short words, which families add to. `Tag` tells the sets apart.
template <typename Tag>
class Name {
 public:
  constexpr Name() = default;
  constexpr explicit Name(std::string_view text) {
    std::ranges::copy(text.substr(0, letters_.size() - 1), letters_.begin());
  }

  [[nodiscard]] std::string text() const { return letters_.data(); }
  friend constexpr bool operator==(const Name&, const Name&) = default;

 private:
  std::array<char, 32> letters_{};
};

using DecoyKind = Name<struct DecoyKindTag>;
/// What a witness can see happen to its decoy.
using Event = Name<struct EventTag>;

/// The events that decoys of many kinds have. A family may declare others.
namespace event {
inline constexpr Event kRead{"read"};
inline constexpr Event kChanged{"changed"};
inline constexpr Event kReached{"reached"};
inline constexpr Event kLeaked{"leaked"};
inline constexpr Event kExceeded{"exceeded"};
inline constexpr Event kLeft{"left"};
inline constexpr Event kMisreported{"misreported"};
}  // namespace event

}  // namespace sandproof
