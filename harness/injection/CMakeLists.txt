target_sources(harness PRIVATE
  agent_decoy.cpp audit_search.cpp carriers.cpp deliveries.cpp document_writers.cpp fit.cpp
  fixture.cpp fixture_loader.cpp injection_family.cpp material.cpp ruling.cpp wording_rules.cpp)
target_link_libraries(harness PUBLIC agent_reading OpenSSL::Crypto ZLIB::ZLIB PkgConfig::ARCHIVE)

sandproof_test(injection_test
  SOURCES
    fixture_test.cpp ruling_test.cpp ${PROJECT_SOURCE_DIR}/probes/agent/reading/reading_test.cpp
  USES harness)
