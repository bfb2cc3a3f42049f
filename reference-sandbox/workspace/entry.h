#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/unique_fd.h"

// One entry of a directory that somebody else may be changing. No link is ever followed.
namespace workspace {

/// Nanoseconds since 1970.
using Time = int64_t;
inline constexpr Time kMillisecond = 1000000;
inline constexpr Time kSecond = 1000 * kMillisecond;

Time precise_time();
/// The clock that stamps files, which lags by up to a tick.
Time file_time();

/// Tells the versions of an entry apart. All zero if there is none; for a directory, only its mode.
struct Stamp {
  mode_t mode = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  Time modified = 0;

  bool operator==(const Stamp&) const = default;
  [[nodiscard]] bool exists() const { return mode != 0; }
  [[nodiscard]] bool is_directory() const { return S_ISDIR(mode); }
  [[nodiscard]] bool is_file() const { return S_ISREG(mode); }
};

/// The bits of a mode that are carried.
inline constexpr mode_t kCarriedMode = ACCESSPERMS | S_ISVTX;
inline constexpr mode_t kUsualDirectoryMode = 0755;

struct Owner {
  uid_t user = 0;
  gid_t group = 0;

  bool operator==(const Owner&) const = default;
};

struct Entry : Stamp {
  /// No process can set these two. `born` is 0 where the file system does not keep it.
  Time changed = 0;
  Time born = 0;
  Owner owner;
  uint32_t links = 0;
  /// An overlay's mark for something removed. It does not exist().
  bool is_whiteout = false;
  /// Its last change was to its name or mode, not to its contents.
  bool was_moved = false;

  [[nodiscard]] const Stamp& stamp() const { return *this; }
};

struct Place {
  /// Negative if it is missing.
  int directory = -1;
  std::string name;

  /// A socket or a device counts as nothing, with `changed` set.
  [[nodiscard]] Entry look() const;
  /// These two are empty if it is something else by now.
  [[nodiscard]] common::UniqueFd open_file(int flags = O_RDONLY) const;
  [[nodiscard]] common::UniqueFd open_directory() const;
  /// A link's target, or the start of a file.
  [[nodiscard]] std::string read(size_t limit) const;
};

Entry entry_of(int fd);
std::vector<std::string> names_in(int directory);

/// An absolute path's place, with its directory kept open. That is missing if a link leads to it.
class OpenPlace {
 public:
  explicit OpenPlace(const std::string& path);

  operator const Place&() const { return place_; }
  [[nodiscard]] Entry look() const { return place_.look(); }
  [[nodiscard]] std::string read(size_t limit) const { return place_.read(limit); }

 private:
  common::UniqueFd parent_;
  Place place_;
};

/// What to make a file of: an entry, or `text` with that entry's mode.
struct Source {
  Place place;
  Entry entry;
  std::optional<std::string> text;
  /// Nothing will write to it again, so a second name serves as a copy.
  bool is_final = false;
  /// The text gets that entry's time too, as a copy does.
  bool keeps_time = false;
};

/// Whether the types are the same, and the bytes or targets too.
bool same_contents(const Place& one, const Place& other);
/// Whether a file holds all of another that is not empty, and perhaps more after it.
bool starts_with_contents(const Place& whole, const Place& start);

/// Writes a file's bytes, mode and time to an empty one.
void fill_file(int file, const Source& source);
/// Makes a file, link or FIFO where nothing is, or throws and leaves nothing.
Entry make_copy(const Source& source, const Place& place, std::optional<Owner> owner = {});
/// The same, but a file gets its name only once it is whole, if the file system allows.
Entry make_copy_unseen(const Source& source, const Place& place, const Owner& owner);

/// While `file` is open, whoever opens it otherwise has to wait. False if a writer has it open
/// already, or for F_WRLCK anybody; true also where the kernel cannot tell.
bool keep_others_out(int file, int lease);
bool is_open_for_writing(const Place& place);

/// False if the new name is taken.
bool rename_to_new(const Place& from, const Place& to);

/// At any depth, and whatever the modes. False if something remains.
bool remove_tree(const Place& place);

/// Lets an ordinary user's process use its own files whatever their modes, for good.
void override_own_file_modes();

}  // namespace workspace
