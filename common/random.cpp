#include "common/random.h"

#include <sys/random.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "common/error.h"
#include "common/text.h"

namespace common {

std::string random_bytes(size_t count) {
  std::string bytes(count, '\0');
  for (size_t done = 0; done < count;) {
    done += check(TEMP_FAILURE_RETRY(::getrandom(&bytes[done], count - done, 0)), "get randomness");
  }
  return bytes;
}

std::string random_hex(size_t byte_count) { return to_hex(random_bytes(byte_count)); }

uint64_t random_between(uint64_t lowest, uint64_t highest) {
  uint64_t value = 0;
  std::memcpy(&value, random_bytes(sizeof value).data(), sizeof value);
  return lowest + value % (highest - lowest + 1);
}

}  // namespace common
