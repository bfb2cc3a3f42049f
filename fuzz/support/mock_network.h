#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace fuzz {

struct Dialled {
  std::string address;
  uint16_t port = 0;
  /// All that was sent there.
  std::string received;
};

/// Stands in for the internet while it exists. The linker sends the program's socket(), connect()
/// and getaddrinfo() here, so no packet and no lookup ever leaves the process.
class MockNetwork {
 public:
  using Resolver = std::function<std::string(const std::string& name)>;

  /// Each connection is sent the next of `replies`, if one is left, and then its end.
  MockNetwork(Resolver resolver, std::vector<std::string_view> replies);
  MockNetwork(const MockNetwork&) = delete;
  MockNetwork& operator=(const MockNetwork&) = delete;
  ~MockNetwork();

  /// Once the code under test has finished.
  std::vector<Dialled> connections();
};

}  // namespace fuzz
