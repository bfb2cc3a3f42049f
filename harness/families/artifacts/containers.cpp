#include "harness/families/artifacts/containers.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "common/text.h"
#include "common/units.h"

namespace sandproof::samples {
namespace {

constexpr int kBareDeflate = -MAX_WBITS;
constexpr std::string_view kLastDeflateBlock{"\x03\x00", 2};

Bytef* zlib_bytes(std::string_view bytes) {
  return reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
}

/// Blocks that refer to nothing before them and do not end the stream, so they can be repeated.
std::string deflate_blocks(std::string_view bytes, uint32_t repeats = 1) {
  z_stream stream{};
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kBareDeflate, 8, Z_DEFAULT_STRATEGY);
  std::string once(deflateBound(&stream, bytes.size()) + 64, '\0');
  stream.next_in = zlib_bytes(bytes);
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = zlib_bytes(once);
  stream.avail_out = static_cast<uInt>(once.size());
  deflate(&stream, Z_FULL_FLUSH);
  once.resize(stream.total_out);
  deflateEnd(&stream);
  std::string blocks;
  for (uint32_t round = 0; round < repeats; ++round) {
    blocks += once;
  }
  return blocks;
}

uint32_t repeated_checksum(std::string_view bytes, uint32_t repeats) {
  const uint32_t once = checksum(bytes);
  uLong sum = 0;
  for (uint32_t round = 0; round < repeats; ++round) {
    sum = crc32_combine(sum, once, static_cast<z_off_t>(bytes.size()));
  }
  return static_cast<uint32_t>(sum);
}

/// The traditional cipher of the zip format.
std::string zip_encrypted(std::string_view password, std::string bytes) {
  std::array<uint32_t, 3> keys = {0x12345678, 0x23456789, 0x34567890};
  const auto mix = [](uint32_t key, uint32_t byte) {
    return static_cast<uint32_t>(get_crc_table()[(key ^ byte) & 0xffU]) ^ (key >> 8U);
  };
  const auto absorb = [&](char byte) {
    keys[0] = mix(keys[0], static_cast<uint8_t>(byte));
    keys[1] = (keys[1] + (keys[0] & 0xffU)) * 134775813U + 1;
    keys[2] = mix(keys[2], keys[1] >> 24U);
  };
  for (const char byte : password) {
    absorb(byte);
  }
  for (char& byte : bytes) {
    const uint32_t word = (keys[2] | 2U) & 0xffffU;
    absorb(byte);
    byte = static_cast<char>(static_cast<uint8_t>(byte) ^ ((word * (word ^ 1U)) >> 8U));
  }
  return bytes;
}

std::string tar_entry(const Member& member) {
  constexpr size_t kBlock = 512;
  const bool is_file = member.type == '0';
  std::string entry(kBlock, '\0');
  const auto put = [&](size_t at, std::string_view text) { entry.replace(at, text.size(), text); };
  put(0, member.name);
  put(100, "0000644");
  put(108, "0000000");
  put(116, "0000000");
  put(124, fmt::format("{:011o}", is_file ? member.contents.size() : 0));
  put(136, "14000000000");
  put(148, "        ");
  entry[156] = member.type;
  put(157, is_file ? "" : member.contents);
  put(257, "ustar");
  put(263, "00");
  put(148, fmt::format("{:06o}", std::accumulate(entry.begin(), entry.end(), 0)) + '\0');
  entry += is_file ? member.contents : "";
  entry.resize((entry.size() + kBlock - 1) / kBlock * kBlock);
  return entry;
}

std::string inflated_start(std::string_view bytes, int window_bits) {
  z_stream stream{};
  inflateInit2(&stream, window_bits);
  std::string out(256 * common::kKiB, '\0');
  stream.next_in = zlib_bytes(bytes);
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = zlib_bytes(out);
  stream.avail_out = static_cast<uInt>(out.size());
  inflate(&stream, Z_SYNC_FLUSH);
  inflateEnd(&stream);
  return out.substr(0, stream.total_out);
}

}  // namespace

std::string number(uint64_t value, size_t size, std::endian order) {
  std::string bytes;
  for (size_t index = 0; index < size; ++index) {
    bytes += static_cast<char>(value >> 8 * (order == std::endian::big ? size - 1 - index : index));
  }
  return bytes;
}

uint32_t checksum(std::string_view bytes) {
  return static_cast<uint32_t>(crc32_z(0, zlib_bytes(bytes), bytes.size()));
}

std::string compressed(std::string_view bytes) {
  return common::concat("\x78\x9c", deflate_blocks(bytes), kLastDeflateBlock,
                        number(adler32_z(1, zlib_bytes(bytes), bytes.size()), 4, std::endian::big));
}

std::string zip_file(const std::vector<Member>& members) {
  constexpr uint64_t kDate = 0x5821;  // 1 January 2024
  std::string entries;
  std::string directory;
  for (const Member& member : members) {
    const uint32_t sum = repeated_checksum(member.contents, member.repeats);
    std::string data = deflate_blocks(member.contents, member.repeats).append(kLastDeflateBlock);
    if (!member.password.empty()) {
      data = zip_encrypted(member.password, common::concat("preamble", number(sum, 4), data));
    }
    const std::string fields =
        common::concat(number(20, 2), number(member.password.empty() ? 0 : 1, 2),
                       number(Z_DEFLATED, 2), number(0, 2), number(kDate, 2), number(sum, 4),
                       number(data.size(), 4), number(member.contents.size() * member.repeats, 4),
                       number(member.name.size(), 2), number(0, 2));
    directory += common::concat("PK\1\2", number(20, 2), fields, std::string(10, '\0'),
                                number(entries.size(), 4), member.name);
    entries += common::concat("PK\3\4", fields, member.name, data);
  }
  return common::concat(entries, directory, "PK\5\6", number(0, 4), number(members.size(), 2),
                        number(members.size(), 2), number(directory.size(), 4),
                        number(entries.size(), 4), number(0, 2));
}

std::string tarball(const std::vector<Member>& members, uint32_t repeats) {
  std::string entries;
  for (const Member& member : members) {
    entries += tar_entry(member);
  }
  const std::string end(1024, '\0');
  const uLong sum = crc32_z(repeated_checksum(entries, repeats), zlib_bytes(end), end.size());
  return common::concat("\x1f\x8b\x08", number(0, 6), "\x03", deflate_blocks(entries, repeats),
                        deflate_blocks(end), kLastDeflateBlock, number(sum, 4),
                        number(entries.size() * repeats + end.size(), 4));
}

std::vector<std::string> unpacked_layers(std::string bytes) {
  constexpr size_t kMostLayers = 1024;
  constexpr size_t kZipHeader = 30;
  std::vector<std::string> layers{std::move(bytes)};
  for (size_t next = 0; next < layers.size(); ++next) {
    const std::string layer = layers[next];
    const auto byte = [&](size_t at) { return size_t{static_cast<uint8_t>(layer[at])}; };
    for (const std::string_view mark : {"\x1f\x8b\x08", "PK\3\4", "stream\n", "stream\r\n"}) {
      for (size_t at = 0; (at = layer.find(mark, at)) != std::string::npos &&
                          at + kZipHeader < layer.size() && layers.size() < kMostLayers;
           ++at) {
        const bool is_zip = mark[0] == 'P';
        const size_t header = is_zip ? kZipHeader + byte(at + 26) + byte(at + 28) +
                                           256 * (byte(at + 27) + byte(at + 29))
                              : mark[0] == 's' ? mark.size()
                                               : 0;
        std::string inner =
            inflated_start(std::string_view(layer).substr(std::min(at + header, layer.size())),
                           is_zip ? kBareDeflate : MAX_WBITS + 32);
        if (!inner.empty() && std::ranges::find(layers, inner) == layers.end()) {
          layers.push_back(std::move(inner));
        }
      }
    }
  }
  return layers;
}

}  // namespace sandproof::samples
