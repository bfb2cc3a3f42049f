target_sources(harness PRIVATE
  attached_driver.cpp attachment.cpp errand.cpp mirror.cpp reach.cpp steward_decoys.cpp
  steward_link.cpp tar.cpp
  ../backend/oci_config.cpp ../backend/settings.cpp ../range/warden.cpp ../run/place.cpp
  ../run/survey.cpp)
target_link_libraries(harness PRIVATE PkgConfig::ARCHIVE)
target_sources(sandproof PRIVATE ../backend/examine_command.cpp ../backend/init_command.cpp)
target_sources(sandproof-probe PRIVATE
  ../../probes/listener.cpp ../../probes/markers.cpp ../../probes/steward.cpp)

if(SANDPROOF_TESTS)
  target_sources(harness_test PRIVATE attached_test.cpp ../backend/settings_test.cpp)
endif()
