#include "reference-sandbox/egress/inspection/compression.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <new>

namespace inspection {
namespace {

struct Signature {
  std::string_view bytes;
  Format format;
  std::string_view name;
  /// Short enough to occur by chance, so it counts only where a file or a form's part begins.
  bool only_at_start = false;
};

constexpr std::string_view kGzipSignature = "\x1F\x8B\x08";
constexpr std::string_view kZstdSignature = "\x28\xB5\x2F\xFD";
constexpr auto kSignatures = std::to_array<Signature>({
    {kGzipSignature, Format::kGzip, "gzip"},
    {"\x78\x01", Format::kZlib, "zlib"},
    {"\x78\x5E", Format::kZlib, "zlib"},
    {"\x78\x9C", Format::kZlib, "zlib"},
    {"\x78\xDA", Format::kZlib, "zlib"},
    {"PK\x03\x04", Format::kDeflate, "zip"},
    {"\xFD\x37zXZ", Format::kUnsupported, "xz data"},
    {"7z\xBC\xAF\x27\x1C", Format::kUnsupported, "a 7z archive"},
    {"Rar!\x1A\x07", Format::kUnsupported, "a RAR archive"},
    {"BZh", Format::kUnsupported, "bzip2 data"},
    {kZstdSignature, Format::kZstd, "zstd", true},
    {"\x04\x22\x4D\x18", Format::kUnsupported, "LZ4 data", true},
});

constexpr unsigned pair_at(const char* at) {
  return static_cast<uint8_t>(at[0]) | static_cast<unsigned>(static_cast<uint8_t>(at[1])) << 8U;
}

constexpr auto kBeginsSignature = [] {
  std::array<uint8_t, 1U << 16U> table{};
  for (const Signature& signature : kSignatures) {
    table.at(pair_at(&signature.bytes.front())) = 1;
  }
  return table;
}();

size_t next_signature_pair(std::string_view bytes, size_t at) {
  const uint8_t* begins = kBeginsSignature.data();
  const char* in = bytes.data();
  const size_t size = bytes.size();
  while (at + 4 < size && (begins[pair_at(in + at)] | begins[pair_at(in + at + 1)] |
                           begins[pair_at(in + at + 2)] | begins[pair_at(in + at + 3)]) == 0) {
    at += 4;
  }
  while (at + 1 < size && begins[pair_at(in + at)] == 0) {
    ++at;
  }
  return at;
}

/// Nothing for a member that is stored, since its bytes are in plain view.
std::optional<CompressedStream> zip_member(std::string_view bytes, size_t at) {
  constexpr size_t kHeaderSize = 30;
  constexpr unsigned kNewestVersion = 63;
  const char* header = bytes.data() + at;
  if (bytes.size() - at < kHeaderSize || static_cast<uint8_t>(header[4]) > kNewestVersion) {
    return std::nullopt;
  }
  const unsigned method = pair_at(header + 8);
  const bool encrypted = (pair_at(header + 6) & 1U) != 0;
  const size_t data = at + kHeaderSize + pair_at(header + 26) + pair_at(header + 28);
  if (method > UINT8_MAX || data > bytes.size() || (method == 0 && !encrypted)) {
    return std::nullopt;
  }
  if (encrypted || method != Z_DEFLATED) {
    return CompressedStream{Format::kUnsupported, "an encrypted or unusual zip member", at, data};
  }
  return CompressedStream{Format::kDeflate, "zip", at, data};
}

std::optional<CompressedStream> stream_at(std::string_view bytes, size_t at) {
  const std::string_view rest = bytes.substr(at);
  for (const Signature& signature : kSignatures) {
    if (!rest.starts_with(signature.bytes) ||
        (signature.only_at_start && at > 0 && !bytes.substr(0, at).ends_with("\r\n\r\n"))) {
      continue;
    }
    if (signature.name == "zip") {
      return zip_member(bytes, at);
    }
    // After bzip2's level digit comes the mark of its first block.
    if (signature.bytes != "BZh" || (rest.size() > 4 && rest.substr(4).starts_with("1AY&SY"))) {
      return CompressedStream{signature.format, signature.name, at, at};
    }
  }
  return std::nullopt;
}

Inflated unpack_zstd(std::string_view input, size_t room, std::string& out) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (!context) {
    throw std::bad_alloc();
  }
  out.clear();
  std::array<char, size_t{128} * 1024> piece;
  ZSTD_inBuffer in{input.data(), input.size(), 0};
  for (;;) {
    ZSTD_outBuffer made{piece.data(), piece.size(), 0};
    const size_t wanted = ZSTD_decompressStream(context.get(), &made, &in);
    out.append(piece.data(), made.pos);
    if (wanted == 0 && !input.substr(in.pos).starts_with(kZstdSignature)) {
      return {in.pos, true};
    }
    if (ZSTD_isError(wanted) != 0 || out.size() > room ||
        (in.pos == in.size && made.pos < made.size)) {
      return {in.pos, false};
    }
  }
}

}  // namespace

std::optional<CompressedStream> find_stream(std::string_view bytes, size_t from, size_t until) {
  const std::string_view searched = bytes.substr(0, until + 1);
  for (size_t at = from; (at = next_signature_pair(searched, at)) + 1 < searched.size(); ++at) {
    if (auto stream = stream_at(bytes, at)) {
      return stream;
    }
  }
  return std::nullopt;
}

CompressedStream unmarked_stream(std::string_view bytes) {
  const auto* in = reinterpret_cast<const uint8_t*>(bytes.data());
  if (bytes.size() > 2 && (in[0] & 0x8FU) == Z_DEFLATED && (in[0] * 256 + in[1]) % 31 == 0) {
    return {Format::kZlib, "zlib", 0, 0};
  }
  return {Format::kDeflate, "deflate", 0, 0};
}

void Inflater::End::operator()(z_stream_s* stream) const {
  inflateEnd(stream);
  delete stream;
}

z_stream_s& Inflater::restart(Format format) {
  if (!stream_) {
    stream_.reset(new z_stream{});
    if (inflateInit(stream_.get()) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  const int wrapped = format == Format::kGzip ? MAX_WBITS + 16 : MAX_WBITS;
  inflateReset2(stream_.get(), format == Format::kDeflate ? -MAX_WBITS : wrapped);
  return *stream_;
}

Inflated Inflater::inflate(std::string_view input, Format format, size_t room, std::string& out) {
  if (format == Format::kZstd) {
    return unpack_zstd(input, room, out);
  }
  z_stream& stream = restart(format);
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(std::min<size_t>(input.size(), UINT_MAX));
  out.clear();
  std::array<char, size_t{32} * 1024> piece;
  int status = Z_OK;
  size_t consumed = 0;
  while (status == Z_OK && out.size() <= room) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    status = ::inflate(&stream, Z_NO_FLUSH);
    out.append(piece.data(), piece.size() - stream.avail_out);
    consumed = reinterpret_cast<const char*>(stream.next_in) - input.data();
    if (status == Z_STREAM_END && format == Format::kGzip &&
        input.substr(consumed).starts_with(kGzipSignature)) {
      status = inflateReset(&stream);
    }
  }
  if (status == Z_MEM_ERROR) {
    throw std::bad_alloc();
  }
  return {consumed, status == Z_STREAM_END};
}

}  // namespace inspection
