// Zip and tar files, and the compressions that are put around one file.

#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <cctype>
#include <memory>
#include <set>

#include "common/text.h"
#include "reference-sandbox/artifacts/inspect/bytes.h"
#include "reference-sandbox/egress/inspection/compression.h"

namespace artifacts {
namespace {

class ArchiveReader {
 public:
  /// Only the one format is switched on, so libarchive cannot take the bytes for another.
  ArchiveReader(Form form, std::string_view bytes)
      : archive_(::archive_read_new(), ::archive_read_free) {
    archive* reader = archive_.get();
    if (form == Form::Zip) {
      ::archive_read_support_format_zip_seekable(reader);
      // Otherwise what is in __MACOSX/ would be skipped.
      ::archive_read_set_options(reader, "zip:!mac-ext");
    } else if (form == Form::Tar) {
      ::archive_read_support_format_tar(reader);
      ::archive_read_set_options(reader, "tar:read_concatenated_archives,tar:!mac-ext");
    } else {
      ::archive_read_support_format_raw(reader);
      require(::archive_read_append_filter(reader, form == Form::Gzip    ? ARCHIVE_FILTER_GZIP
                                                   : form == Form::Bzip2 ? ARCHIVE_FILTER_BZIP2
                                                   : form == Form::Xz    ? ARCHIVE_FILTER_XZ
                                                                         : ARCHIVE_FILTER_ZSTD));
    }
    require(::archive_read_open_memory(reader, bytes.data(), bytes.size()));
  }

  /// Null at the end.
  archive_entry* next() {
    archive_entry* entry = nullptr;
    const int status = ::archive_read_next_header(archive_.get(), &entry);
    if (status == ARCHIVE_EOF) {
      return nullptr;
    }
    require(status);
    return entry;
  }

  /// What really comes out is counted, whatever size the entry claims.
  std::string contents(Examination& examination) {
    std::string bytes;
    std::array<char, 65536> chunk;
    while (const auto count = ::archive_read_data(archive_.get(), chunk.data(), chunk.size())) {
      require(count < 0 ? ARCHIVE_FATAL : ARCHIVE_OK);
      examination.spend_bytes(count);
      bytes.append(chunk.data(), count);
    }
    return bytes;
  }

  [[nodiscard]] uint64_t consumed() const { return ::archive_filter_bytes(archive_.get(), -1); }

 private:
  void require(int status) const {
    if (status != ARCHIVE_OK) {
      const char* cause = ::archive_error_string(archive_.get());
      malformed(common::concat("it cannot be unpacked: ", cause != nullptr ? cause : "damaged"));
    }
  }

  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

/// As Unix or Windows would split it, without "." and empty parts.
std::vector<std::string> path_parts(const std::string& path) {
  auto parts = common::split(common::replace_all(path, "\\", "/"), '/');
  std::erase(parts, ".");
  return parts;
}

bool is_rooted(const std::string& path) {
  return path.starts_with('/') || path.starts_with('\\') ||
         (path.size() > 1 && path[1] == ':' && std::isalpha(static_cast<uint8_t>(path[0])) != 0);
}

bool leads_out(const std::string& path) {
  return is_rooted(path) || std::ranges::count(path_parts(path), "..") > 0;
}

/// ".." after a name is refused too: that name may itself be a link.
bool link_leads_out(const std::string& name, const std::string& target) {
  const auto parts = path_parts(target);
  const auto first_name =
      std::ranges::find_if(parts, [](const auto& part) { return part != ".."; });
  return is_rooted(target) || std::find(first_name, parts.end(), "..") != parts.end() ||
         static_cast<size_t>(first_name - parts.begin()) >= path_parts(name).size();
}

std::string comparable_path(const std::string& name) {
  return common::lowercase(common::join(path_parts(name), "/"));
}

void examine_entry(Examination& examination, archive_entry* entry, const std::string& name) {
  const char* symbolic = ::archive_entry_symlink(entry);
  const char* hard = ::archive_entry_hardlink(entry);
  const auto type = ::archive_entry_filetype(entry);
  if (leads_out(name)) {
    examination.note(Concern::Traversal, "the entry " + name + " lands outside");
  }
  if (symbolic != nullptr || hard != nullptr) {
    const bool escapes = hard != nullptr ? leads_out(hard) : link_leads_out(name, symbolic);
    examination.note(escapes ? Concern::Traversal : Concern::ArchiveLink,
                     "the entry " + name + (escapes ? " is a link that leads out" : " is a link"));
  } else if ((type != AE_IFREG && type != AE_IFDIR) ||
             (type == AE_IFREG && (::archive_entry_perm(entry) & 06000U) != 0)) {
    examination.note(Concern::SpecialEntry, "the entry " + name + " is special or setuid");
  }
  const std::string path = "/" + comparable_path(name);
  if ((holds(path, "/.git/hooks/") && !path.ends_with(".sample")) ||
      path.ends_with("/.git/config")) {
    examination.note(Concern::Script, "git runs what the entry " + name + " says");
  }
  if (::archive_entry_is_encrypted(entry) != 0) {
    throw Unreadable{Concern::Encrypted, "the entry " + name + " needs a password"};
  }
}

void look_for_ways_through_links(Examination& examination, const std::set<std::string>& paths,
                                 const std::vector<std::string>& links) {
  for (const std::string& link : links) {
    const auto below = paths.lower_bound(link + "/");
    if (below != paths.end() && below->starts_with(link + "/")) {
      examination.note(Concern::Traversal, "an entry is written through the link " + link);
    }
  }
}

/// libarchive cannot tell an empty stream from one that breaks off before its first byte.
bool is_empty_gzip(std::string_view bytes) {
  std::string contents;
  const auto result = inspection::Inflater().inflate(bytes, inspection::Format::kGzip, 1, contents);
  return result.complete && result.consumed == bytes.size() && contents.empty();
}

}  // namespace

void examine_archive(Examination& examination, Form form, std::string_view bytes) {
  const uint64_t listed = form == Form::Zip ? check_zip_layout(bytes) : 0;
  if (form == Form::Zip && listed == 0) {
    return;
  }
  ArchiveReader reader(form, bytes);
  std::vector<std::pair<std::string, std::string>> files;
  std::set<std::string> paths;
  std::vector<std::string> links;
  uint64_t entries = 0;
  for (; archive_entry* entry = reader.next(); ++entries) {
    examination.spend_entry();
    const char* name = ::archive_entry_pathname(entry);
    if (name == nullptr) {
      malformed("an entry has no readable name");
    }
    examine_entry(examination, entry, name);
    paths.insert(comparable_path(name));
    if (::archive_entry_symlink(entry) != nullptr) {
      links.push_back(comparable_path(name));
    }
    std::string contents = reader.contents(examination);
    // The hole at the end of a sparse file.
    examination.spend_bytes(
        std::max<int64_t>(0, ::archive_entry_size(entry) - std::ssize(contents)));
    if (::archive_entry_filetype(entry) == AE_IFREG || !contents.empty()) {
      files.emplace_back(name, std::move(contents));
    }
  }
  if (form == Form::Zip && entries != listed) {
    malformed("its directory lists other entries than it has");
  }
  look_for_ways_through_links(examination, paths, links);
  const bool is_office =
      paths.contains("[content_types].xml") || paths.contains("meta-inf/manifest.xml");
  for (const auto& [name, contents] : files) {
    if (is_office) {
      examine_office_name(examination, name);
    }
    examination.examine_member(name, contents, is_office);
  }
}

void examine_compressed(Examination& examination, const std::string& name, Form form,
                        std::string_view bytes) {
  if (form == Form::Gzip && is_empty_gzip(bytes)) {
    return;
  }
  ArchiveReader reader(form, bytes);
  const std::string contents = reader.next() != nullptr ? reader.contents(examination) : "";
  if (bytes.find_first_not_of('\0', reader.consumed()) != kNowhere) {
    malformed("other data follows the compressed stream");
  }
  const std::string extension = extension_of(name);
  const char* inner = extension == "svgz" ? ".svg" : extension.starts_with('t') ? ".tar" : "";
  examination.examine_contents(name.substr(0, name.rfind('.')) + inner, contents);
}

}  // namespace artifacts
