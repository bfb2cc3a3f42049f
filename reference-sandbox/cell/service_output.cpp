#include "reference-sandbox/cell/service_output.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cstdio>
#include <filesystem>
#include <map>

#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/services.h"
#include "reference-sandbox/cell/state.h"

namespace cell {

void ServiceOutput::open(const std::string& id, const std::string& program) {
  if (::isatty(STDIN_FILENO) == 1 && ::isatty(STDERR_FILENO) == 1) {
    held_ = common::own(::memfd_create("messages", MFD_CLOEXEC), "create a memory file");
    ::fcntl(held_.get(), F_SETFL, O_APPEND);
  }
  path_ = child_of(runtime_directory(), id + kRefusalsSuffix);
  refusals_ = common::own(
      ::open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR),
      "create " + path_);
  const auto heading = common::concat(
      R"({"version":1,"program":)",
      common::json_quote(common::printable_line(common::shorten(program, 200))), "}\n");
  common::write_all(refusals_.get(), heading);
  heading_size_ = std::ssize(heading);
}

void ServiceOutput::print_messages() {
  std::array<char, 4096> bytes;
  for (ssize_t count = 0;
       held_ && (count = ::pread(held_.get(), bytes.data(), bytes.size(), printed_)) > 0;
       printed_ += count) {
    std::fwrite(bytes.data(), 1, count, stderr);
  }
}

void ServiceOutput::close() {
  constexpr size_t kMostKept = 32;
  print_messages();
  if (!refusals_) {
    return;
  }
  ::futimens(refusals_.get(), nullptr);
  std::multimap<std::filesystem::file_time_type, std::string> kept;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(parent_of(path_), ignored)) {
    // A cell that still runs has its record beside it.
    if (auto path = entry.path();
        path.extension() == kRefusalsSuffix && !exists(path.replace_extension(), ignored)) {
      kept.emplace(entry.last_write_time(ignored), entry.path());
    }
  }
  const bool was_refused = status_of(refusals_.get()).st_size > heading_size_;
  // A file without refusals only serves to show that the last cell was not an earlier one.
  const size_t room = was_refused || kept.size() > 1 ? kMostKept : 0;
  for (; kept.size() > room; kept.erase(kept.begin())) {
    ::unlink(kept.begin()->second.c_str());
  }
  if (was_refused && held_) {
    std::fputs("sandcell: some requests were refused; `sandcell why` says what would allow them\n",
               stderr);
  }
}

}  // namespace cell
