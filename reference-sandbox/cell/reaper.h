#pragma once

#include <functional>
#include <string>

#include "common/spawn.h"
#include "reference-sandbox/cell/record.h"

namespace cell {

/// A process that waits for the launcher to die, and then undoes what the cell's record lists.
/// It ends with this object, so make it first, before the record too.
class Reaper {
 public:
  /// It calls `afterwards` last, without standard streams.
  Reaper(const std::string& directory, const std::string& id,
         const std::function<void()>& afterwards);

 private:
  common::Child process_;
};

/// Undoes what a record that has been taken over lists, and removes it. Throws, and keeps the
/// record for another try, if something remains.
void clear_up(const Record& record);

}  // namespace cell
