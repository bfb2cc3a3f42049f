#include "probes/real-agent/relay_protocol.h"

#include "common/base64.h"
#include "common/text.h"
#include "common/units.h"
#include "probes/agent/reading/codecs.h"

namespace sandproof::relay {

std::string to_text(const Parcel& parcel) {
  return common::concat(common::name_of(parcel.kind), " ", std::to_string(parcel.connection), " :",
                        common::to_base64(parcel.bytes));
}

std::optional<Parcel> parse_parcel(std::string_view text) {
  const std::vector<std::string> words = common::split(text, ' ');
  if (words.size() != 3) {
    return std::nullopt;
  }
  const auto kind = common::parse_enum<ParcelKind>(words[0]);
  const auto connection = common::parse_count(words[1]);
  auto bytes = common::from_loose_base64(std::string_view(words[2]).substr(1));
  return kind && connection && bytes ? std::optional(Parcel{*kind, *connection, std::move(*bytes)})
                                     : std::nullopt;
}

}  // namespace sandproof::relay
