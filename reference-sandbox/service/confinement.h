#pragma once

#include <string>
#include <vector>

namespace service {

/// What a service still needs once it has read its policy.
struct Needs {
  std::vector<std::string> readable;
  std::vector<std::string> writable;
  /// Within those paths, files whose modes admit only the operator.
  bool private_files = false;
  /// The files that it makes belong to the operator, even if that is root.
  bool files_of_operator = false;
  /// Connections, with the system's resolver and roots.
  bool network = false;
  /// The memory of the processes in this user namespace. Landlock would forbid that, so in its
  /// place the filter lets no file be opened for writing.
  int processes_of = -1;
};

/// Gives up all else for good: root, capabilities, files, starting programs, listening, and
/// reaching into other processes. Call it before any thread starts.
void confine(const Needs& needs);

}  // namespace service
