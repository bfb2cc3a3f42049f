#include "harness/results/history/store.h"

#include <sys/file.h>

#include <algorithm>

#include "common/files.h"
#include "common/text.h"
#include "reports/digest.h"

namespace sandproof::history {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLargestRecord = size_t{4} * 1024 * 1024;
constexpr size_t kTimeLength = 20;

/// Readable, safe whatever the name holds, and different for different names.
std::string directory_name(const std::string& backend) {
  constexpr size_t kLongest = 40;
  constexpr size_t kHashLength = 12;
  std::string slug = common::lowercase(backend.substr(0, kLongest));
  std::ranges::replace_if(
      slug,
      [](char letter) { return (letter < 'a' || letter > 'z') && (letter < '0' || letter > '9'); },
      '_');
  return common::concat(slug, "-", sha256::of_text(backend).substr(0, kHashLength));
}

/// Artifact stores and Windows refuse colons, so a file's name has dots for them.
std::optional<calendar::Time> time_in_name(const fs::path& file) {
  return calendar::parse_time(
      common::replace_all(file.filename().native().substr(0, kTimeLength), ".", ":"));
}

std::vector<fs::path> entries_of(const fs::path& directory) {
  std::vector<fs::path> entries;
  std::error_code failure;
  for (fs::directory_iterator entry(directory, failure);
       !failure && entry != fs::directory_iterator(); entry.increment(failure)) {
    entries.push_back(entry->path());
  }
  if (failure && failure != std::errc::no_such_file_or_directory) {
    throw common::InputError(directory.native(), 0,
                             "cannot read this directory: " + failure.message(),
                             "check the path and its permissions");
  }
  std::ranges::sort(entries, {},
                    [](const fs::path& path) -> const std::string& { return path.native(); });
  return entries;
}

bool is_hidden(const fs::path& path) { return path.filename().native().starts_with('.'); }

}  // namespace

common::UniqueFd lock_file(const fs::path& path) {
  common::UniqueFd file = common::own(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666),
                                      "open " + path.native());
  common::check(TEMP_FAILURE_RETRY(::flock(file.get(), LOCK_EX)), "lock " + path.native());
  return file;
}

std::vector<fs::path> json_files_in(const fs::path& directory) {
  std::vector<fs::path> files = entries_of(directory);
  std::erase_if(
      files, [](const fs::path& file) { return is_hidden(file) || file.extension() != ".json"; });
  return files;
}

Series::Series(const fs::path& history, const std::string& backend)
    : directory_(history / directory_name(common::printable_line(backend))) {}

std::vector<Series> Series::all_in(const fs::path& history) {
  std::error_code ignored;
  if (!fs::is_directory(history, ignored)) {
    throw common::InputError(history.native(), 0, "there is no history here",
                             "name the directory that you give to --history");
  }
  std::vector<Series> all;
  for (const fs::path& entry : entries_of(history)) {
    // The root of a volume has a lost+found that only root can read.
    if (!is_hidden(entry) && entry.filename() != "lost+found" && fs::is_directory(entry, ignored)) {
      all.push_back(Series(entry));
    }
  }
  return all;
}

std::vector<Record> Series::read() const {
  RecordReader reader;
  std::vector<Record> records;
  for (const fs::path& file : json_files_in(directory_)) {
    const auto time = time_in_name(file);
    const auto text = time ? common::try_read_file(file, kLargestRecord) : std::nullopt;
    if (std::error_code ignored; !time || (!text && !fs::exists(file, ignored))) {
      continue;  // Not ours, or pruned a moment ago.
    }
    auto record = reader.parse(text.value_or(""), file.native());
    records.push_back(
        record ? std::move(*record)
               : Record{.started = *time,
                        .reason = common::printable_line("The record " + file.filename().native() +
                                                         " cannot be read."),
                        .damaged = true});
    records.back().file = file;
  }
  sort_by_time(records);
  return records;
}

common::UniqueFd Series::lock() const {
  std::error_code failure;
  fs::create_directories(directory_, failure);
  if (failure) {
    throw common::SystemError("create " + directory_.native(), failure.value(),
                              "keep the history in a directory that you can write to");
  }
  common::UniqueFd held = lock_file(directory_ / ".lock");
  for (const fs::path& directory : {directory_, outbox()}) {
    for (const fs::path& entry : entries_of(directory)) {
      if (is_hidden(entry) && entry.stem().extension() == ".json") {
        fs::remove(entry, failure);
      }
    }
  }
  return held;
}

fs::path Series::path_of(const Record& record) const {
  return directory_ /
         common::concat(common::replace_all(calendar::format_time(record.started), ":", "."), "-",
                        record.id, ".json");
}

bool Series::add(const Record& record) const {
  if (fs::exists(path_of(record))) {
    return false;
  }
  // The umask decides whether a team can share it.
  common::write_file_atomically(path_of(record), to_text(record), 0666);
  return true;
}

}  // namespace sandproof::history
