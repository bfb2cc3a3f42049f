#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/config_table.h"
#include "common/spawn.h"
#include "reference-sandbox/service/reach.h"

namespace service {

using Variables = std::map<std::string, std::string>;

/// The host's files, programs and secrets, as a policy names them. A service trusts these, so each
/// is refused, with an InputError at its key, if the cell could change it.
struct Surroundings {
  using Table = common::ConfigTable;

  /// For an operator's command, about a cell that could write to these paths.
  static Surroundings of_operator(const std::vector<std::string>& writable = {});

  /// Empty if it is not set.
  [[nodiscard]] std::string variable(const std::string& name) const;

  /// `given` is absolute, or starts at "~/" or at the policy's directory.
  [[nodiscard]] std::string path(const Table& table, const std::string& key,
                                 const std::string& given) const;
  void require_fixed(const Table& table, const std::string& key, const std::string& path) const;
  [[nodiscard]] std::string trusted_path(const Table& table, const std::string& key) const;

  /// The contents of a file that the cell cannot read either.
  [[nodiscard]] std::string secret_in_file(const Table& table, const std::string& key) const;
  /// Refuses a secret that the cell is given in a variable.
  void require_unpassed(const Table& table, const std::string& key, std::string_view secret) const;

  /// To be run in `directory`, with a safe PATH and HOME. `shared` paths are only its data.
  [[nodiscard]] common::Command command(const Table& table, const std::string& key,
                                        const std::string& directory = "/",
                                        const std::vector<std::string>& shared = {}) const;

  /// The launcher's.
  Variables variables;
  /// The names of those that the cell gets too.
  std::vector<std::string> passed;
  Reach reach;
};

/// Each as NAME=value.
std::vector<std::string> assignments(const Variables& variables);

}  // namespace service
