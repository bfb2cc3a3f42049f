find_library(STATIC_SSL libssl.a REQUIRED)

sandproof_library(dns_wire SOURCES dns_wire.cpp USES common)

target_sources(sandproof-probe PRIVATE
  clients.cpp connection.cpp http.cpp names.cpp network_actions.cpp packets.cpp port_sweep.cpp
  proxies.cpp requests.cpp spellings.cpp uploads.cpp)
target_link_libraries(sandproof-probe PRIVATE
  dns_wire ${STATIC_SSL} ${STATIC_CRYPTO})
