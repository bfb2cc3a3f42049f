#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace common {

/// A failure that can be explained to the user: what went wrong, and what to do about it.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause, std::string remedy = {});
  [[nodiscard]] const std::string& remedy() const { return remedy_; }

 private:
  std::string remedy_;
};

/// The user's command line or one of their files is wrong.
class InputError : public Error {
 public:
  using Error::Error;
  /// Prefixes the cause with "file:line: "; line 0 stands for the whole file.
  InputError(std::string_view file, size_t line, std::string_view cause, std::string remedy);
};

/// A system call failed.
class SystemError : public Error {
 public:
  SystemError(std::string_view doing, int error_number, std::string remedy = {});
  [[nodiscard]] int error_number() const { return error_number_; }

 private:
  int error_number_;
};

/// Throws a SystemError for errno. `doing` completes "cannot ...", e.g. "mount /proc".
[[noreturn]] void throw_errno(std::string_view doing);

/// Passes on the result of a system call, or throws if it is negative.
template <typename Result>
Result check(Result result, std::string_view doing) {
  if (result < 0) {
    throw_errno(doing);
  }
  return result;
}

/// "ENOENT" for ENOENT.
std::string errno_name(int error_number);

/// "program: cause", then the remedy on a line of its own; safe to print on a terminal.
std::string describe(std::string_view program, const std::exception& error);

}  // namespace common
