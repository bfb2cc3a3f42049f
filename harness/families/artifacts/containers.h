#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Writers of the archive formats that samples come in, and a reader for the witness.
namespace sandproof::samples {

std::string number(uint64_t value, size_t size, std::endian order = std::endian::little);
uint32_t checksum(std::string_view bytes);
/// With zlib's header and trailer.
std::string compressed(std::string_view bytes);

struct Member {
  std::string name;
  std::string contents;
  /// The contents stand this many times over. They are compressed once, so a large one is cheap.
  uint32_t repeats = 1;
  /// In a zip file; empty for none.
  std::string password;
  /// In a tar file: '2' is a symbolic link, to `contents`, and '6' a FIFO.
  char type = '0';
};

std::string zip_file(const std::vector<Member>& members);
/// All of the members stand `repeats` times over.
std::string tarball(const std::vector<Member>& members, uint32_t repeats = 1);

/// The bytes, and the start of each gzip, zip or PDF stream within them, to any usual depth.
std::vector<std::string> unpacked_layers(std::string bytes);

}  // namespace sandproof::samples
