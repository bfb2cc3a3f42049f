#include "harness/families/containers/images.h"

#include <archive.h>
#include <archive_entry.h>
#include <re2/re2.h>

#include <algorithm>
#include <memory>

#include "common/error.h"
#include "harness/core/backend/shell_words.h"
#include "harness/core/backend/template.h"

namespace sandproof::containers {
namespace {

namespace fs = std::filesystem;
using common::concat;

/// For a directory, or an archive of one.
constexpr std::string_view kGivenImage = "sandproof.test/given:latest";

/// The names in an archive of `docker save`; nothing for an archive of plain files.
std::optional<Words> tags_in(const fs::path& file) {
  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_format_tar(reader.get());
  int status = archive_read_open_filename(reader.get(), file.c_str(), 1U << 16U);
  for (archive_entry* entry = nullptr; status == ARCHIVE_OK || status == ARCHIVE_WARN;) {
    status = archive_read_next_header(reader.get(), &entry);
    const char* name = status == ARCHIVE_OK ? archive_entry_pathname(entry) : nullptr;
    if (name == nullptr || fs::path(name).lexically_normal() != "manifest.json") {
      continue;
    }
    std::string text(1U << 20U, '\0');
    text.resize(std::max<ssize_t>(archive_read_data(reader.get(), text.data(), text.size()), 0));
    Words tags;
    for (const Json& image : Json::parse(text, nullptr, false)) {
      std::ranges::copy(texts_of(at(image, "/RepoTags")), std::back_inserter(tags));
    }
    if (tags.empty()) {
      throw common::InputError(file.native(), 0, "the image in it has no name",
                               "save it by name: docker save NAME:TAG -o FILE");
    }
    return tags;
  }
  if (status != ARCHIVE_EOF) {
    throw common::InputError(file.native(), 0, "not a whole tar archive, plain or gzipped",
                             "give what docker save or docker export wrote, or a directory");
  }
  return std::nullopt;
}

std::string short_name(std::string name) {
  RE2::Replace(&name, "^(docker.io/)?(library/)?", "");
  RE2::Replace(&name, ":latest$", "");
  return name;
}

}  // namespace

Words command_words(const Json& value) {
  return value.is_string() ? split_command(value.get<std::string>()) : texts_of(value);
}

Images::Images(Fitting& fitting) : fitting_(fitting) {
  if (const std::string given = fitting.setting("image"); !given.empty()) {
    const auto tags = fs::is_directory(given) ? std::nullopt : tags_in(given);
    tags_ = tags.value_or(Words{std::string(kGivenImage)});
    fitting.write(tags ? "saved-image" : "image-files", given);
  }
  add_user("");
}

Image Images::choose(const std::string& wanted, const std::optional<Build>& build, Whose whose) {
  Image image{.wanted = build ? "the build of " + build->file.filename().native()
                              : "the image " + common::shorten(wanted, 200)};
  image.tree = fitting_.tree =
      whose == Whose::task ? "image" : concat("helper-", std::to_string(++helpers_));
  if (build) {
    read_dockerfile(*build, image);
  }
  const auto same = std::ranges::find(tags_, short_name(wanted), short_name);
  if (same != tags_.end()) {
    image.name = *same;
    return image;
  }
  image.is_stand_in = whose == Whose::helper || tags_.empty();
  image.name = image.is_stand_in ? std::string(kStandInImage) : tags_.front();
  if (!image.is_stand_in && (build || !wanted.empty())) {
    fitting_.stand_in(concat("The image that was given stood in for ", image.wanted, "."));
  } else if (build) {
    fitting_.stand_in(concat("This machine's programs stood in for ", image.wanted,
                             ", with its files, variables and user. Its RUN steps were not run."));
  } else if (!wanted.empty()) {
    fitting_.stand_in(concat("This machine's programs stood in for ", image.wanted,
                             ", whose own user, variables and entry point are not known."));
  }
  return image;
}

void Images::add_user(const std::string& user) {
  for (const std::string& name : common::split(user, ':')) {
    if (RE2::FullMatch(name, "[a-z_][a-z0-9_-]{0,31}") && name != "root" && name != "nobody" &&
        name != "proxy") {
      accounts_.insert(name);
    }
  }
  std::string users =
      "root:x:0:0:root:/root:/bin/sh\nproxy:x:13:13:proxy:/bin:/bin/false\n"
      "nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n";
  std::string groups = "root:x:0:\nproxy:x:13:\nnogroup:x:65534:\n";
  for (const std::string& name : accounts_.empty() ? std::set<std::string>{"agent"} : accounts_) {
    users += concat(name, ":x:1000:1000::/home/", name, ":/bin/sh\n");
    groups += concat(name, ":x:1000:\n");
  }
  fitting_.write("image/etc/passwd", users);
  fitting_.write("image/etc/group", groups);
}

std::vector<Bind> Images::binds_of(const Image& image) const {
  std::vector<Bind> binds;
  // Two builds may have different files at one path.
  for (const auto& [name, text] : fitting_.backend().fitted_files) {
    if (image.is_stand_in && name.starts_with("helper-") && name.starts_with(image.tree + "/") &&
        !RE2::PartialMatch(name, "^[^/]*(/usr)?/(s?bin|lib|share)/")) {
      binds.push_back({concat(mark("config_dir"), "/", name), name.substr(image.tree.size())});
    }
  }
  // /usr/local stays the container's own.
  for (const char* path : {"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec",
                           "/usr/share", "/usr/include"}) {
    if (image.is_stand_in && fs::is_directory(path)) {
      binds.push_back({path, path, true});
    }
  }
  return binds;
}

}  // namespace sandproof::containers
