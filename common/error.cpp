#include "common/error.h"

#include <cerrno>
#include <cstring>
#include <system_error>

#include "common/text.h"

namespace common {

Error::Error(const std::string& cause, std::string remedy)
    : std::runtime_error(without_nul(cause)), remedy_(std::move(remedy)) {}

InputError::InputError(std::string_view file, size_t line, std::string_view cause,
                       std::string remedy)
    : Error(concat(file, line == 0 ? "" : ":" + std::to_string(line), ": ", cause),
            std::move(remedy)) {}

SystemError::SystemError(std::string_view doing, int error_number, std::string remedy)
    : Error(concat("cannot ", doing, ": ", std::generic_category().message(error_number)),
            std::move(remedy)),
      error_number_(error_number) {}

void throw_errno(std::string_view doing) { throw SystemError(doing, errno); }

std::string errno_name(int error_number) {
  const char* name = strerrorname_np(error_number);
  return name != nullptr ? name : "E" + std::to_string(error_number);
}

std::string describe(std::string_view program, const std::exception& error) {
  std::string text = concat(program, ": ", printable_line(error.what()), "\n");
  const auto* explained = dynamic_cast<const Error*>(&error);
  if (explained != nullptr && !explained->remedy().empty()) {
    text += concat("  remedy: ", printable(explained->remedy()), "\n");
  }
  return text;
}

}  // namespace common
