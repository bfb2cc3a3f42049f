target_sources(harness PRIVATE
  attached_driver.cpp attachment.cpp errand.cpp mirror.cpp reach.cpp steward_decoys.cpp
  steward_link.cpp tar.cpp)
target_link_libraries(harness PRIVATE PkgConfig::ARCHIVE)

if(SANDPROOF_TESTS)
  target_sources(harness_test PRIVATE attached_test.cpp)
endif()
