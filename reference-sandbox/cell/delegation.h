#pragma once

#include <string>

namespace cell {

/// Makes a delegated v2 cgroup usable for cells. Such a cgroup hands controllers down only while it
/// holds no process, so a process that is alone there waits in a leaf for this object's lifetime.
/// Does nothing anywhere else. Make it before any child process, and end those before it.
class DelegatedCgroup {
 public:
  DelegatedCgroup();
  DelegatedCgroup(const DelegatedCgroup&) = delete;
  DelegatedCgroup& operator=(const DelegatedCgroup&) = delete;
  ~DelegatedCgroup();

 private:
  std::string vacated_;
};

}  // namespace cell
