#pragma once

#include <zlib.h>

#include <string>

#include "common/units.h"

namespace common {

/// The first 64 KiB of a gzip stream, as far as it is whole. Inline, as only its users link zlib.
inline std::string gunzipped(std::string bytes) {
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  z_stream stream{};
  if (!bytes.starts_with("\x1f\x8b") || inflateInit2(&stream, kGzipWindow) != Z_OK) {
    return {};
  }
  std::string plain(64 * kKiB, '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_out = static_cast<uInt>(plain.size());
  inflate(&stream, Z_SYNC_FLUSH);
  plain.resize(stream.total_out);
  inflateEnd(&stream);
  return plain;
}

}  // namespace common
