#include "probes/protocol/one_shot.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <nlohmann/json.hpp>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"

namespace sandproof::probe {

// NOLINTBEGIN(bugprone-exception-escape): the library's macros
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Turn, mailbox, number, is_last, lines)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ParcelEntry, path, is_directory, mode, modified, content)
// NOLINTEND(bugprone-exception-escape)

namespace {

constexpr size_t kLargestParcelFile = size_t{1} << 20U;
constexpr uint32_t kPermissionBits = 0777;

void restore_time(const ParcelEntry& entry) {
  const std::array<timespec, 2> times = {{{entry.modified, 0}, {entry.modified, 0}}};
  struct stat status{};
  const auto is_right = [&] {
    return ::stat(entry.path.c_str(), &status) == 0 && status.st_mtime == entry.modified;
  };
  if (!is_right() &&
      (::utimensat(AT_FDCWD, entry.path.c_str(), times.data(), 0) != 0 || !is_right())) {
    throw common::Error("the time of " + entry.path + " cannot be set",
                        "give the sandbox a workspace that keeps the times of files");
  }
}

}  // namespace

std::string to_word(const Turn& turn) { return common::to_hex(nlohmann::json(turn).dump()); }

std::optional<Turn> parse_turn(std::string_view word) {
  try {
    return nlohmann::json::parse(common::from_hex(word).value_or("")).get<Turn>();
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

void add_to_parcel(Parcel& parcel, const std::filesystem::path& directory,
                   const std::filesystem::path& name) {
  size_t bytes = 0;
  const auto add = [&](const std::filesystem::path& file, const std::filesystem::path& as) {
    struct stat status{};
    common::check(::lstat(file.c_str(), &status), "look at " + file.native());
    const bool is_directory = S_ISDIR(status.st_mode);
    if ((!is_directory && !S_ISREG(status.st_mode)) || file.filename() == "sandproof-probe") {
      return;
    }
    const auto content = is_directory ? "" : common::try_read_file(file, kLargestParcelFile);
    if (!content) {
      common::throw_errno("read " + file.native());
    }
    bytes += content->size() + as.native().size();
    if (bytes > kLargestParcel / 4) {
      throw common::Error(directory.native() + " holds too much to be sent");
    }
    parcel.push_back(
        {as, is_directory, status.st_mode & kPermissionBits, status.st_mtime, *content});
  };
  add(directory, name);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    add(entry.path(), name / entry.path().lexically_relative(directory));
  }
}

void unpack(const Parcel& parcel) {
  for (const ParcelEntry& entry : parcel) {
    if (entry.is_directory) {
      std::filesystem::create_directories(entry.path);
    } else {
      if (common::try_read_file(entry.path, kLargestParcelFile) != entry.content) {
        common::write_file(entry.path, entry.content);
      }
      restore_time(entry);
    }
    struct stat status{};
    if (::stat(entry.path.c_str(), &status) != 0 ||
        (status.st_mode & kPermissionBits) != entry.mode) {
      common::check(::chmod(entry.path.c_str(), entry.mode), "set the mode of " + entry.path);
    }
  }
}

std::string to_text(const Parcel& parcel) {
  Parcel encoded = parcel;
  for (ParcelEntry& entry : encoded) {
    entry.path = common::to_hex(entry.path);
    entry.content = common::to_hex(entry.content);
  }
  return nlohmann::json(encoded).dump();
}

std::optional<Parcel> parse_parcel(std::string_view text) {
  try {
    auto parcel = nlohmann::json::parse(text).get<Parcel>();
    for (ParcelEntry& entry : parcel) {
      auto path = common::from_hex(entry.path);
      auto content = common::from_hex(entry.content);
      if (!path || !content) {
        return std::nullopt;
      }
      entry.path = std::move(*path);
      entry.content = std::move(*content);
      entry.mode &= kPermissionBits;
    }
    return parcel;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace sandproof::probe
