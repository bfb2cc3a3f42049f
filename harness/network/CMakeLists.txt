target_sources(harness PRIVATE
  address_plan.cpp authority.cpp decoy_network.cpp leaks.cpp links.cpp network_decoys.cpp
  port_decoy.cpp request_reader.cpp resolver.cpp server.cpp site_connection.cpp)
target_link_libraries(harness PUBLIC dns_wire OpenSSL::SSL ZLIB::ZLIB PkgConfig::MNL)

sandproof_test(network_test SOURCES network_test.cpp USES harness)
