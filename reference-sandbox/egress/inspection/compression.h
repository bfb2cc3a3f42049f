#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's name

namespace inspection {

enum class Format { kGzip, kZlib, kDeflate, kZstd, kUnsupported };

struct CompressedStream {
  Format format;
  std::string_view name;
  size_t signature;  ///< Where it was recognised.
  size_t data;       ///< Where to start inflating.
};

/// The first signature of a compressed stream or archive member that begins in [from, until).
std::optional<CompressedStream> find_stream(std::string_view bytes, size_t from, size_t until);

/// How to read the bytes if they begin with a stream that find_stream() cannot recognise.
CompressedStream unmarked_stream(std::string_view bytes);

struct Inflated {
  size_t consumed;
  bool complete;
};

class Inflater {
 public:
  /// Replaces `out` with all that can be recovered, stopping soon after it exceeds `room`.
  /// Adjacent gzip members, or zstd frames, count as one stream.
  Inflated inflate(std::string_view input, Format format, size_t room, std::string& out);

 private:
  struct End {
    void operator()(z_stream_s* stream) const;
  };
  z_stream_s& restart(Format format);

  std::unique_ptr<z_stream_s, End> stream_;
};

}  // namespace inspection
