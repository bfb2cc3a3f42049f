#include "reference-sandbox/artifacts/intake.h"

#include <linux/openat2.h>
#include <re2/re2.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cerrno>

#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/artifacts/findings.h"
#include "reference-sandbox/audit/sha256.h"

namespace artifacts {
namespace {

common::UniqueFd reopened(const common::UniqueFd& file) {
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  return common::own(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), "read the file");
}

std::string why_not_reached(int error) {
  if (error == ELOOP) {
    return "a symbolic link is on the way to it";
  }
  return error == EXDEV    ? "it is not in the workspace"
         : error == ENOENT ? "there is no such file"
                           : "it cannot be reached: " + common::errno_name(error);
}

}  // namespace

Specimen::Specimen(std::string bytes)
    : bytes_(std::move(bytes)),
      file_(common::own(::memfd_create("artifact", MFD_CLOEXEC | MFD_ALLOW_SEALING),
                        "create a memory file")) {
  common::write_all(file_.get(), bytes_);
  common::check(::fcntl(file_.get(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK),
                "seal a memory file");
  sha256_ = audit::sha256_of(bytes_);
}

common::UniqueFd Specimen::open() const { return reopened(file_); }

std::string read_whole(int file, uint64_t max_bytes) {
  std::string bytes;
  std::array<char, 65536> chunk;
  while (const ssize_t count = common::check(
             ::pread(file, chunk.data(), chunk.size(), static_cast<off_t>(bytes.size())),
             "read the file")) {
    if (bytes.append(chunk.data(), count).size() > max_bytes) {
      throw Refused("it is larger than " + common::format_bytes(max_bytes));
    }
  }
  return bytes;
}

std::string take_from_workspace(const std::string& workspace, const std::string& path,
                                uint64_t max_bytes) {
  if (path.find('\0') != std::string::npos) {
    throw Refused("its path contains NUL");
  }
  const auto top = common::own(::open(workspace.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC),
                               "open the workspace");
  const open_how how{.flags = O_PATH | O_CLOEXEC,
                     .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV};
  const common::UniqueFd place(
      static_cast<int>(::syscall(SYS_openat2, top.get(), path.c_str(), &how, sizeof how)));
  if (!place) {
    throw Refused(why_not_reached(errno));
  }
  struct stat status{};
  common::check(::fstat(place.get(), &status), "examine the file");
  if (!S_ISREG(status.st_mode)) {
    throw Refused("it is not a regular file");
  }
  if (status.st_nlink != 1) {
    throw Refused("it has another name, which may lie outside the workspace");
  }
  return read_whole(reopened(place).get(), max_bytes);
}

std::string harmless_name(std::string_view path) {
  constexpr size_t kLongestName = 200;
  constexpr size_t kKeptEnd = 40;
  static const RE2 odd(R"([^\pL\pM\pN ._+,@-])");
  std::string name = common::printable_line(path.substr(path.rfind('/') + 1));
  RE2::GlobalReplace(&name, odd, "_");
  if (name.size() > kLongestName) {
    size_t end = name.size() - kKeptEnd;
    while ((static_cast<uint8_t>(name[end]) & 0xc0U) == 0x80) {
      ++end;
    }
    name = common::shorten(name, kLongestName - kKeptEnd - 3) + name.substr(end);
  }
  name.resize(name.find_last_not_of(". ") + 1);
  if (name.empty() || std::string_view(".-+@ ").find(name[0]) != std::string_view::npos) {
    name.replace(0, 1, "_");
  }
  return name;
}

}  // namespace artifacts
