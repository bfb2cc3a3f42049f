#include "common/files.h"

#include <array>
#include <cerrno>
#include <cstdio>

#include "common/bundle.h"
#include "common/random.h"
#include "common/text.h"
#include "common/unique_fd.h"

namespace common {
namespace {

void append_utf8(std::string& text, char32_t code) {
  const int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr std::array<unsigned, 4> kLead = {0x00, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(kLead.at(following) | (code >> (6 * following)));
  for (int shift = 6 * (following - 1); shift >= 0; shift -= 6) {
    text += static_cast<char>(0x80U | ((code >> shift) & 0x3FU));
  }
}

// By hand because iconv needs shared objects, which the static programs cannot load.
std::string from_utf16(std::string_view bytes) {
  const size_t high = bytes.starts_with("\xFE\xFF") ? 0 : 1;
  const auto unit = [&](size_t at) -> char32_t {
    return static_cast<unsigned char>(bytes[at + high]) * 256U +
           static_cast<unsigned char>(bytes[at + 1 - high]);
  };
  std::string text;
  for (size_t at = 2; at + 1 < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if ((code & 0xFC00U) == 0xD800 && at + 3 < bytes.size() && (unit(at + 2) & 0xFC00U) == 0xDC00) {
      at += 2;
      code = 0x10000 + ((code & 0x3FFU) << 10U) + (unit(at) & 0x3FFU);
    }
    append_utf8(text, code);
  }
  return text;
}

}  // namespace

std::string read_up_to(int fd, size_t limit) {
  std::string bytes;
  std::array<char, 16384> chunk;
  errno = 0;
  while (bytes.size() < limit) {
    const ssize_t got =
        TEMP_FAILURE_RETRY(::read(fd, chunk.data(), std::min(chunk.size(), limit - bytes.size())));
    if (got <= 0) {
      break;
    }
    bytes.append(chunk.data(), got);
  }
  return bytes;
}

void write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    bytes.remove_prefix(
        check(TEMP_FAILURE_RETRY(::write(fd, bytes.data(), bytes.size())), "write"));
  }
}

std::optional<std::string> try_read_file(const std::filesystem::path& path, size_t limit) {
  const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!file) {
    return std::nullopt;
  }
  return read_up_to(file.get(), limit);
}

std::string read_user_text(const std::filesystem::path& path, size_t limit) {
  const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  std::string bytes = file ? read_up_to(file.get(), limit + 1) : "";
  if (const int failure = errno; failure != 0 && failure != EINTR) {
    throw InputError(path.native(), 0, SystemError("read this file", failure).what(),
                     "check the path and its permissions");
  }
  if (bytes.size() > limit) {
    throw InputError(path.native(), 0,
                     "larger than the limit of " + std::to_string(limit / 1024) + " KiB",
                     "check that this is the right file");
  }
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    return from_utf16(bytes);
  }
  return bytes.starts_with("\xEF\xBB\xBF") ? bytes.substr(3) : bytes;
}

void write_file(const std::filesystem::path& path, std::string_view bytes, mode_t mode) {
  try {
    const UniqueFd file =
        own(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode), "open");
    write_all(file.get(), bytes);
  } catch (const SystemError& error) {
    throw SystemError("write " + path.native(), error.error_number());
  }
}

void write_file_atomically(const std::filesystem::path& path, std::string_view bytes, mode_t mode) {
  const std::filesystem::path draft =
      path.parent_path() / concat(".", path.filename().native(), ".", random_hex(6));
  try {
    const UniqueFd file =
        own(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode), "open");
    write_all(file.get(), bytes);
    check(::fsync(file.get()), "sync");
    check(std::rename(draft.c_str(), path.c_str()), "rename");
  } catch (const SystemError& error) {
    ::unlink(draft.c_str());
    throw SystemError("write " + path.native(), error.error_number(),
                      "check that the directory is writable and the disk has room");
  }
}

std::filesystem::path program_directory() {
  const auto own = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  if (own.filename() == kBundleDirectory) {
    return own.parent_path();
  }
  return own.native().ends_with("/libexec/sandproof") ? own.parent_path().parent_path() / "bin"
                                                      : own;
}

}  // namespace common
