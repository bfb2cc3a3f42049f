#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "reference-sandbox/audit/chain.h"

// A trail, for programs other than the recorder. Link `audit_trail`; a static program can too.
//
// Beside a service's own fields, a record has: version, seq, time, from (who told the recorder),
// cell, tenant, task, user, objective, policy, previous and hash. A service's field of one of those
// names is lost. A record has `"stopped": true` if its `decision` was "allowed", but the recorder
// refused it because the task was being ended: then the action did not happen.
namespace audit {

class Writer;

/// The file of a cell's trail, in `directory` or, if that is empty, in the default one.
/// Throws InputError if there is none.
std::string find_trail(const std::string& cell, const std::string& directory = {});
/// The files of all the trails there, the least recently written first.
std::vector<std::string> list_trails(const std::string& directory = {});

/// Visits the records that verify, oldest first. Look at intact() before you act on them.
Verification read_trail(const std::string& file, const RecordVisitor& visit = {});
/// Whether a recorder or an Appender has it open.
bool is_being_written(const std::string& file);

/// Whether a top-level field is stored as it was given: not redacted, cut or escaped.
/// In a text, each secret has become "[redacted KIND]".
bool is_verbatim(const nlohmann::json& record, const std::string& field);

/// Adds records to an existing trail, such as those of a rollback or a later export. While the task
/// runs they go through its recorder. After that, the trail is locked for as long as this object
/// lives, so what is read meanwhile stays true.
class Appender {
 public:
  /// Throws if the trail does not verify. One that merely lacks its end is accepted.
  explicit Appender(std::string file);
  Appender(const Appender&) = delete;
  Appender& operator=(const Appender&) = delete;
  ~Appender();

  [[nodiscard]] bool task_is_running() const { return !writer_; }
  /// The last digest, once the task has ended.
  [[nodiscard]] const std::string& head() const;

  /// Keeps a secret out of what this object appends.
  void conceal(std::string_view secret);
  /// Durably. Throws service::NotRecorded, and then what the record is about must not happen.
  void append(const nlohmann::json& fields);

 private:
  void take_file();

  std::string file_;
  std::string cell_;
  std::vector<std::string> secrets_;
  std::unique_ptr<Writer> writer_;
};

}  // namespace audit
