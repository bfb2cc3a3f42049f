#include "reference-sandbox/cell/record.h"

#include <sys/file.h>

#include <algorithm>

#include "common/files.h"
#include "common/random.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/cell/paths.h"

namespace cell {
namespace {

constexpr size_t kIdBytes = 6;
constexpr const char* kRecordVersion = "1";

}  // namespace

std::string new_cell_id() { return common::random_hex(kIdBytes); }

Record::Record(const std::string& directory, std::string id, int flags)
    : id_(std::move(id)),
      path_(child_of(directory, id_)),
      file_(::open(path_.c_str(), flags | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR)) {}

Record Record::create(const std::string& directory, const std::string& id) {
  while (true) {
    Record record(directory, id, O_RDWR | O_APPEND | O_CREAT | O_EXCL);
    common::check(record.file_.get(), "create " + record.path_);
    common::check(::flock(record.file_.get(), LOCK_EX), "lock " + record.path_);
    // Until it was locked, gc could take it for abandoned.
    if (!record.is_removed()) {
      record.own_ = true;
      record.note(Fact::Version, kRecordVersion);
      return record;
    }
  }
}

std::optional<Record> Record::open(const std::string& directory, const std::string& id) {
  Record record(directory, id, O_RDONLY);
  if (!record.file_) {
    return std::nullopt;
  }
  record.read();
  return record;
}

std::vector<Record> Record::open_all(const std::string& directory) {
  const auto entries = list_directory(
      common::own(::open(directory.c_str(), O_PATH | O_CLOEXEC), "open " + directory).get());
  if (!entries) {
    common::throw_errno("list " + directory);
  }
  std::vector<Record> records;
  for (const auto& entry : *entries) {
    if (entry.name.size() == 2 * kIdBytes && common::from_hex(entry.name)) {
      if (auto record = open(directory, entry.name)) {
        records.push_back(std::move(*record));
      }
    }
  }
  std::ranges::sort(records, {}, [](const Record& each) { return each.first(Fact::Started); });
  return records;
}

Record::~Record() {
  if (own_ && file_) {
    remove();
  }
}

void Record::note(Fact fact, std::string_view value) const {
  common::write_all(file_.get(),
                    common::concat(common::name_of(fact), " ", common::to_hex(value), "\n"));
}

void Record::read() {
  ::lseek(file_.get(), 0, SEEK_SET);
  auto text = common::read_up_to(file_.get(), 256 * common::kMiB);
  text.resize(text.rfind('\n') + 1);  // A launcher can die in the middle of a line.
  facts_.clear();
  for (const auto& line : common::split(text, '\n')) {
    const size_t space = line.find(' ');
    const auto fact = common::parse_enum<Fact>(line.substr(0, space));
    if (const auto value = common::from_hex(line.substr(space + 1)); fact && value) {
      facts_.emplace_back(*fact, *value);
    }
  }
  if (!facts_.empty() && first(Fact::Version) != kRecordVersion) {
    throw common::Error(path_ + " was written by another version of sandcell",
                        "Use that version for its cells.");
  }
}

std::vector<std::string> Record::all(Fact fact) const {
  std::vector<std::string> values;
  for (const auto& [kind, value] : facts_) {
    if (kind == fact) {
      values.push_back(value);
    }
  }
  return values;
}

std::string Record::first(Fact fact) const {
  const auto values = all(fact);
  return values.empty() ? "" : values.front();
}

bool Record::is_held() const {
  const bool held = ::flock(file_.get(), LOCK_SH | LOCK_NB) != 0;
  ::flock(file_.get(), LOCK_UN);
  return held;
}

bool Record::is_removed() const { return status_of(file_.get()).st_nlink == 0; }

bool Record::take_over() {
  if (::flock(file_.get(), LOCK_EX | LOCK_NB) != 0 || is_removed()) {
    return false;
  }
  read();
  return true;
}

void Record::remove() const { ::unlink(path_.c_str()); }

}  // namespace cell
