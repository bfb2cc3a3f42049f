// A static program loads no shared object and so resolves no name, but OpenSSL's archive refers to
// functions that do. The linker puts these in their place, and each fails.

#include <netdb.h>

extern "C" {
// NOLINTBEGIN(readability-identifier-naming): the linker's names
void* __wrap_dlopen(const char* /*file*/, int /*mode*/) { return nullptr; }

hostent* __wrap_gethostbyname(const char* /*name*/) { return nullptr; }

int __wrap_getaddrinfo(const char* /*name*/, const char* /*port*/, const addrinfo* /*hints*/,
                       addrinfo** /*found*/) {
  return EAI_FAIL;
}
// NOLINTEND(readability-identifier-naming)
}
