#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/enum_names.h"
#include "common/text.h"

namespace common {

/// One table of a hand-written TOML file. Every complaint is an InputError with file, line, cause
/// and remedy. Getters return nothing (or an empty list) for a missing key.
class ConfigTable {
 public:
  static constexpr size_t kLargestFile = size_t{1024} * 1024;
  static constexpr int kDeepestNesting = 16;

  /// Also checks `version`: absent means 1, and one above `newest_version` is refused.
  static ConfigTable load(const std::filesystem::path& path, int newest_version = 1);
  static ConfigTable parse(std::string_view text, std::string file_name, int newest_version = 1);

  /// For a file that extends others: `stack` is its text, and then a layer() for each of those.
  /// Tables are merged and lists joined, upper items first, but an upper command replaces a lower
  /// one, and tables of a list that have the same "name" are one. Otherwise the upper value counts.
  static ConfigTable parse_stack(std::string_view stack, const std::string& file_name);
  static std::string layer(std::string_view text, std::string_view file_name);

  /// Refuses any other key, with a suggestion. The top table may always have `version`.
  void allow_only(const std::vector<std::string>& known) const;
  [[nodiscard]] std::vector<std::string> keys() const;
  [[nodiscard]] bool has(std::string_view key) const;
  [[nodiscard]] bool is_text(std::string_view key) const;

  /// Required and not blank.
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] std::optional<std::string> optional_text(std::string_view key) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const;
  [[nodiscard]] std::optional<bool> flag(std::string_view key) const;
  [[nodiscard]] std::optional<int64_t> integer(std::string_view key, int64_t lowest,
                                               int64_t highest) const;
  [[nodiscard]] std::vector<int64_t> integers(std::string_view key, int64_t lowest,
                                              int64_t highest) const;
  /// A whole or fractional number.
  [[nodiscard]] std::optional<double> number(std::string_view key, double lowest,
                                             double highest) const;
  /// A number of bytes, or text such as "64 MiB".
  [[nodiscard]] std::optional<uint64_t> bytes(std::string_view key) const;
  /// Text such as "30s".
  [[nodiscard]] std::optional<std::chrono::milliseconds> duration(std::string_view key) const;
  /// Any value but a date or time, as JSON text.
  [[nodiscard]] std::optional<std::string> json(std::string_view key) const;
  [[nodiscard]] std::optional<ConfigTable> table(std::string_view key) const;
  [[nodiscard]] std::vector<ConfigTable> tables(std::string_view key) const;

  /// Where a key's value stands in the file, counted from 1.
  struct Lines {
    size_t first = 0;
    size_t last = 0;
    /// For a list: where each item begins.
    std::vector<size_t> of_items;
  };
  /// The key must be there.
  [[nodiscard]] Lines lines(std::string_view key) const;

  /// `name`, which stands under `key`, as a value of the enum.
  template <typename Enum>
  [[nodiscard]] Enum to_enum(std::string_view key, std::string_view name) const {
    if (const auto value = parse_enum<Enum>(name)) {
      return *value;
    }
    fail(key, concat("unknown ", key, " \"", shorten(name, 80), "\""),
         suggest(name, all_names<Enum>()));
  }
  template <typename Enum>
  [[nodiscard]] Enum choice(std::string_view key) const {
    return to_enum<Enum>(key, text(key));
  }
  template <typename Enum>
  [[nodiscard]] Enum choice(std::string_view key, Enum fallback) const {
    return has(key) ? choice<Enum>(key) : fallback;
  }

  /// The directory of the file that gave the key its value, or that item of a list.
  [[nodiscard]] std::filesystem::path directory_of(std::string_view key, size_t item = 0) const;

  /// Complains at the key's line, or at the table's if the key is absent.
  [[noreturn]] void fail(std::string_view key, std::string_view cause, std::string remedy) const;

 private:
  struct Position;
  explicit ConfigTable(std::shared_ptr<const Position> position);

  std::shared_ptr<const Position> position_;
};

}  // namespace common
