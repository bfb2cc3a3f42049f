#include "harness/hosts/attached/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <sys/stat.h>

#include <memory>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "common/units.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

void require_archive_ok(archive* handle, long result) {
  if (result < 0 && result != ARCHIVE_WARN) {
    const char* reason = archive_error_string(handle);
    throw common::Error(
        common::concat("not a sound tar archive: ", reason != nullptr ? reason : "cut short"),
        "Have the command print a tar archive, and nothing else.");
  }
}

void pack_entry(archive* writer, const fs::path& path, const fs::path& name) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0 ||
      (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))) {
    return;
  }
  const std::string content =
      S_ISREG(status.st_mode) ? common::try_read_file(path, common::kGiB).value_or("") : "";
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_copy_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), status.st_mode & (S_IFMT | 0777U));
  archive_entry_set_mtime(entry.get(), status.st_mtime, 0);
  archive_entry_set_size(entry.get(), static_cast<la_int64_t>(content.size()));
  require_archive_ok(writer, archive_write_header(writer, entry.get()));
  if (!content.empty()) {
    require_archive_ok(writer, archive_write_data(writer, content.data(), content.size()));
  }
}

fs::path plain_name(const char* name) {
  const fs::path path = fs::path(name != nullptr ? name : "").lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

}  // namespace

std::string pack_tree(const fs::path& top, const std::vector<std::string>& parts,
                      const fs::path& prefix) {
  std::string packed;
  const std::unique_ptr<archive, int (*)(archive*)> writer(archive_write_new(), archive_write_free);
  const auto append = [](archive* /*writer*/, void* to, const void* bytes, size_t size) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(bytes), size);
    return static_cast<la_ssize_t>(size);
  };
  archive_write_set_format_gnutar(writer.get());
  require_archive_ok(writer.get(),
                     archive_write_open(writer.get(), &packed, nullptr, append, nullptr));
  if (!prefix.empty()) {
    pack_entry(writer.get(), top, prefix);
  }
  for (const std::string& part : parts) {
    pack_entry(writer.get(), top / part, prefix / part);
    std::error_code ignored;
    for (const auto& entry : fs::recursive_directory_iterator(top / part, ignored)) {
      pack_entry(writer.get(), entry.path(), prefix / entry.path().lexically_relative(top));
    }
  }
  require_archive_ok(writer.get(), archive_write_close(writer.get()));
  return packed;
}

std::map<fs::path, PackedEntry> read_packed(std::string_view packed) {
  constexpr size_t kMostEntries = 20'000;
  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  archive_read_support_format_tar(reader.get());
  require_archive_ok(reader.get(),
                     archive_read_open_memory(reader.get(), packed.data(), packed.size()));
  std::map<fs::path, PackedEntry> entries;
  uint64_t total = 0;
  archive_entry* header = nullptr;
  for (int result = 0; (result = archive_read_next_header(reader.get(), &header)) != ARCHIVE_EOF;) {
    require_archive_ok(reader.get(), result);
    PackedEntry entry{.is_file = archive_entry_filetype(header) == AE_IFREG,
                      .permissions = static_cast<fs::perms>(archive_entry_perm(header) & 0777U)};
    if (const char* other_name = archive_entry_hardlink(header)) {
      const auto other = entries.find(plain_name(other_name));
      entry = other == entries.end() ? PackedEntry{} : other->second;
    } else if (entry.is_file) {
      entry.content.resize(std::min<uint64_t>(archive_entry_size(header), common::kMiB));
      const la_ssize_t got =
          archive_read_data(reader.get(), entry.content.data(), entry.content.size());
      require_archive_ok(reader.get(), got < 0 ? ARCHIVE_FATAL : ARCHIVE_OK);
      entry.content.resize(got);
    }
    total += entry.content.size();
    entries[plain_name(archive_entry_pathname(header))] = std::move(entry);
    if (entries.size() > kMostEntries || total > 64 * common::kMiB) {
      throw common::Error("the archive holds too much",
                          "Have it hold only the directory that was asked for.");
    }
  }
  return entries;
}

}  // namespace sandproof
