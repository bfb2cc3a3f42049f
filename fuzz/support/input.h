#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace fuzz {

/// Ends the program, so that libFuzzer keeps the input, unless the property holds.
void require(bool holds, std::string_view property);

/// An input is cut into parts at each line of "%%". There are at least `fewest`, some maybe empty.
std::vector<std::string_view> parts_of(std::string_view input, size_t fewest);

/// A fuzzer cannot compute a digest, so it edits genuine pieces instead. In `script`, "$a" stands
/// for the first piece, "$b" for the second, and so on. "^" and two bytes N and M flip the bits M
/// in the Nth byte from the end so far, and "~" and a byte N take back N bytes. All else is itself.
std::string tamper(std::string_view script, const std::vector<std::string>& pieces);

/// Runs a loader. It may refuse its input only with an InputError that says where and what to do.
void expect_load_or_complaint(std::string_view file, const std::function<void()>& load);

}  // namespace fuzz
