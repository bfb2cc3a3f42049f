#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <string>
#include <vector>

namespace cell {

/// A test of one argument of a system call.
struct ArgumentTest {
  enum class Kind { MaskedEquals, Above };
  unsigned argument;
  Kind kind;
  uint64_t value;
  /// The kernel ignores the upper half of an int, so a test must too.
  uint64_t mask = UINT32_MAX;
};

/// Refuses an allowed call with EPERM when all its tests hold.
struct Guard {
  enum class Against { Namespaces, SetuidFiles, Devices, TerminalInput, RareSockets };
  Against against;
  std::string call;
  std::vector<ArgumentTest> tests;
};

/// A call in neither list gets ENOSYS, which makes libraries fall back to older calls.
struct SyscallRules {
  std::vector<std::string> allowed;
  /// These get EPERM.
  std::vector<std::string> refused;
  std::vector<Guard> guards;
  bool kill_foreign_abis = true;
};

SyscallRules default_syscall_rules();

bool is_known_syscall(const std::string& name);

/// For this machine's architecture; calls that it lacks are left out.
std::vector<sock_filter> compile_filter(const SyscallRules& rules);

}  // namespace cell
