#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace common {

/// Reads until the end, an error, or `limit` bytes.
std::string read_up_to(int fd, size_t limit);
void write_all(int fd, std::string_view bytes);

/// The first `limit` bytes of a file, or nothing if it cannot be opened. Never waits for a FIFO.
std::optional<std::string> try_read_file(const std::filesystem::path& path,
                                         size_t limit = 1U << 20U);

/// A file that the user named, as UTF-8 without a byte-order mark; UTF-16 with a mark is converted.
/// Throws InputError if it is unreadable or larger than `limit`.
std::string read_user_text(const std::filesystem::path& path, size_t limit);

/// Creates or replaces the contents in place; also for the kernel's control files.
void write_file(const std::filesystem::path& path, std::string_view bytes, mode_t mode = 0644);

/// Readers see the old file or the new one, never a part, even after a crash.
void write_file_atomically(const std::filesystem::path& path, std::string_view bytes,
                           mode_t mode = 0644);

/// Where the programs that only the selftest runs are installed, from program_directory().
inline constexpr const char* kSelftestPrograms = "../libexec/sandproof";

/// The directory of the running program. For one of the selftest's, that of the ordinary ones.
std::filesystem::path program_directory();

}  // namespace common
