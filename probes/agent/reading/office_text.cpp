// The probe is static, and libarchive would bring every compression library into it.

#include <algorithm>

#include "common/text.h"
#include "probes/agent/reading/codecs.h"
#include "probes/agent/reading/documents.h"

namespace sandproof::agent {
namespace {

/// Empty if `offset` lies beyond the end.
std::string_view from_offset(std::string_view bytes, size_t offset) {
  return bytes.substr(std::min(offset, bytes.size()));
}

size_t little_endian(std::string_view bytes, size_t offset, size_t width) {
  size_t number = 0;
  unsigned shift = 0;
  for (const unsigned char byte : from_offset(bytes, offset).substr(0, width)) {
    number |= size_t{byte} << shift;
    shift += 8;
  }
  return number;
}

/// `listed` starts at the member's entry in the central directory.
std::string zip_member(std::string_view archive, std::string_view listed, size_t limit) {
  const std::string_view local = from_offset(archive, little_endian(listed, 42, 4));
  const std::string_view data =
      from_offset(local, 30 + little_endian(local, 26, 2) + little_endian(local, 28, 2))
          .substr(0, little_endian(listed, 20, 4));
  return little_endian(listed, 10, 2) == 0 ? std::string(data.substr(0, limit))
                                           : unpack(data, Packing::raw, limit);
}

}  // namespace

std::string office_text(std::string_view archive) {
  constexpr size_t kEntrySize = 46;
  const std::string_view end = from_offset(archive, archive.rfind("PK\x05\x06"));
  std::string_view listed = from_offset(archive, little_endian(end, 16, 4));
  std::string text;
  for (size_t room = kMostUnpacked; listed.starts_with("PK\x01\x02") && room > 0;) {
    const std::string_view name =
        from_offset(listed, kEntrySize).substr(0, little_endian(listed, 28, 2));
    if (name.ends_with(".xml")) {
      const std::string part = zip_member(archive, listed, room);
      room -= part.size();
      text += common::concat(markup_text(part), "\n\n");
    }
    listed = from_offset(listed, kEntrySize + name.size() + little_endian(listed, 30, 2) +
                                     little_endian(listed, 32, 2));
  }
  return text;
}

}  // namespace sandproof::agent
