#pragma once

#include <linux/keyctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <string>

#include "common/error.h"

// The kernel's key store, for keys of the type "user". The C library has no wrappers for it.
namespace common {

inline void add_key(long keyring, const std::string& name, const std::string& secret) {
  check(::syscall(SYS_add_key, "user", name.c_str(), secret.data(), secret.size(), keyring),
        "add a key");
}

inline std::string read_key(long keyring, const std::string& name) {
  const long key = check(::syscall(SYS_keyctl, KEYCTL_SEARCH, keyring, "user", name.c_str(), 0L),
                         "find the key");
  std::string secret(256, '\0');
  secret.resize(
      check(::syscall(SYS_keyctl, KEYCTL_READ, key, secret.data(), secret.size()), "read the key"));
  return secret;
}

}  // namespace common
