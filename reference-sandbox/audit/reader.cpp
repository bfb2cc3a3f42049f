#include "reference-sandbox/audit/reader.h"

#include <sys/file.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "reference-sandbox/audit/writer.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/state.h"
#include "reference-sandbox/service/control.h"
#include "reference-sandbox/service/trail_client.h"

namespace audit {
namespace {

constexpr std::chrono::seconds kLockPatience{60};

std::string directory_or_default(const std::string& directory) {
  auto chosen = directory.empty() ? cell::trail_store() : directory;
  if (chosen.empty()) {
    throw common::InputError("there is no default directory of trails",
                             "Name the directory, or set HOME or XDG_STATE_HOME.");
  }
  return chosen;
}

common::UniqueFd open_trail(const std::string& file, int flags) {
  common::UniqueFd opened(::open(file.c_str(), flags | O_NONBLOCK | O_CLOEXEC));
  if (!opened) {
    throw common::InputError(common::SystemError("open " + file, errno).what());
  }
  if (!S_ISREG(cell::status_of(opened.get()).st_mode)) {
    throw common::InputError(file + " is not a trail", "Name a cell, or the file of its trail.");
  }
  return opened;
}

void wait_for_lock(int file, const std::string& name) {
  const auto deadline = std::chrono::steady_clock::now() + kLockPatience;
  while (::flock(file, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK || std::chrono::steady_clock::now() > deadline) {
      throw service::NotRecorded("cannot lock " + name, "Another program is writing to it.");
    }
    ::usleep(5000);
  }
}

/// Nothing if the cell has no recorder any more.
std::optional<nlohmann::json> ask_recorder(const std::string& cell, const nlohmann::json& request) {
  try {
    return service::ask(cell, cell::Service::Audit, ::geteuid(), request);
  } catch (const common::Error&) {
    return std::nullopt;  // The file's lock decides who may write.
  }
}

}  // namespace

std::string find_trail(const std::string& cell, const std::string& directory) {
  const auto place = directory_or_default(directory);
  auto file = common::concat(place, "/", cell, kTrailSuffix);
  if (cell.empty() || !common::from_hex(cell) || ::access(file.c_str(), F_OK) != 0) {
    throw common::InputError(common::concat("there is no trail of cell ", cell, " in ", place),
                             "This lists the trails: sandcell audit list [--directory DIR]");
  }
  return file;
}

std::vector<std::string> list_trails(const std::string& directory) {
  std::vector<std::pair<std::filesystem::file_time_type, std::string>> dated;
  std::error_code missing;
  for (const auto& entry :
       std::filesystem::directory_iterator(directory_or_default(directory), missing)) {
    if (entry.path().extension() == kTrailSuffix && entry.is_regular_file(missing)) {
      dated.emplace_back(entry.last_write_time(missing), entry.path());
    }
  }
  std::ranges::sort(dated);
  std::vector<std::string> files(dated.size());
  std::ranges::transform(dated, files.begin(), [](const auto& each) { return each.second; });
  return files;
}

Verification read_trail(const std::string& file, const RecordVisitor& visit) {
  return verify_chain(open_trail(file, O_RDONLY).get(), visit);
}

bool is_being_written(const std::string& file) {
  return ::flock(open_trail(file, O_RDONLY).get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

bool is_verbatim(const nlohmann::json& record, const std::string& field) {
  return std::ranges::none_of(std::array{"redacted", "cut", "escaped"}, [&](const char* list) {
    const auto names = record.find(list);
    return names != record.end() && std::count(names->begin(), names->end(), field) > 0;
  });
}

Appender::Appender(std::string file)
    : file_(std::move(file)), cell_(std::filesystem::path(file_).stem()) {
  if (!is_being_written(file_) || !ask_recorder(cell_, nlohmann::json::object())) {
    take_file();
  }
}

Appender::~Appender() = default;

void Appender::take_file() {
  auto file = open_trail(file_, O_RDWR | O_APPEND);
  wait_for_lock(file.get(), file_);
  Particulars last;
  const Verification found = verify_chain(file.get(), [&](const nlohmann::json& record) {
    last = {record.value("cell", ""), record.value("tenant", ""),    record.value("task", ""),
            record.value("user", ""), record.value("objective", ""), record.value("policy", "")};
  });
  if (!found.intact() || found.chain.records == 0) {
    throw service::NotRecorded(file_ + " does not verify, so nothing can be added to it",
                               "See: sandcell audit verify " + common::shell_quote(file_));
  }
  common::check(::ftruncate(file.get(), static_cast<off_t>(found.chain.bytes)), "mend " + file_);
  writer_ = std::make_unique<Writer>(std::move(file), last, found.chain);
  for (const auto& secret : secrets_) {
    writer_->conceal(secret);
  }
  if (found.torn_bytes > 0) {
    writer_->append({{"kind", "mended"}, {"from", "operator"}, {"torn_bytes", found.torn_bytes}});
  }
}

const std::string& Appender::head() const { return writer_->chain().head; }

void Appender::conceal(std::string_view secret) {
  secrets_.emplace_back(secret);
  if (writer_) {
    writer_->conceal(secret);
  }
}

void Appender::append(const nlohmann::json& fields) try {
  nlohmann::json record = fields;
  record["from"] = "operator";
  if (!writer_) {
    Redactor own;
    for (const auto& secret : secrets_) {
      own.conceal(secret);
    }
    own.clean(record);
    if (const auto reply = ask_recorder(cell_, {{"record", record}})) {
      if (!reply->value("taken", false)) {
        throw service::NotRecorded("the task is being ended, and its trail allows nothing more");
      }
      return;
    }
    take_file();
  }
  writer_->append(std::move(record));
  writer_->sync();
} catch (const common::Error& error) {
  throw service::NotRecorded(error.what(), error.remedy());
}

}  // namespace audit
