# Sources are found by their folder, so that a new family needs no line here.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     core/*.cpp drivers/*.cpp families/*.cpp hosts/*.cpp)
set(tests ${sources})
list(FILTER tests INCLUDE REGEX "_test\\.cpp$")
set(plumbing core/system/child_process.cpp core/system/event_loop.cpp core/system/http_request.cpp
             core/system/stream.cpp)
list(REMOVE_ITEM sources ${tests} ${plumbing})

sandproof_library(harness_io SOURCES ${plumbing} USES common Threads::Threads)
target_link_libraries(harness_io PRIVATE Boost::headers)
if(TARGET Boost::process)
  target_link_libraries(harness_io PRIVATE Boost::process)
else()
  target_compile_definitions(harness_io PRIVATE BOOST_PROCESS_USE_STD_FS)
endif()

sandproof_library(harness
  SOURCES ${sources} cli/parts.cpp
  USES
    harness_io probe_protocol reports secrets agent_reading dns_wire fmt::fmt OpenSSL::SSL ZLIB::ZLIB
    PkgConfig::ARCHIVE PkgConfig::MNL PkgConfig::RE2 PkgConfig::YAML)
target_link_libraries(harness PRIVATE Boost::headers nlohmann_json::nlohmann_json)

# Batches by place, so that a new file leaves the others as they are.
set_target_properties(harness PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(batch "core/[a-r]" "core/[s-z]" "(drivers|hosts)/" "families/([ab]|c[^o]|cos)" "families/con" "families/e" "families/[df-i]" "families/[j-z]")
  set(members ${sources})
  list(FILTER members INCLUDE REGEX "^${batch}")
  string(MAKE_C_IDENTIFIER ${batch} name)
  set_source_files_properties(${members} PROPERTIES UNITY_GROUP ${name})
endforeach()

sandproof_program(sandproof
  SOURCES
    cli/agent_options.cpp cli/catalogue_commands.cpp cli/compare_command.cpp
    cli/compare_options.cpp cli/conform_command.cpp cli/doctor_command.cpp cli/examine_command.cpp
    cli/gate_commands.cpp cli/gate_options.cpp cli/gatekeeper.cpp cli/history_commands.cpp
    cli/harden_command.cpp cli/init_command.cpp cli/main.cpp cli/progress.cpp cli/recap.cpp cli/run_command.cpp
    cli/selftest_command.cpp cli/target_options.cpp cli/terminal.cpp cli/weakened.cpp
  USES harness comparison CLI11::CLI11)

sandproof_test(harness_test
  SOURCES
    ${tests} ${PROJECT_SOURCE_DIR}/probes/agent/reading/reading_test.cpp
    ${PROJECT_SOURCE_DIR}/probes/tools/call_forms.cpp
  USES harness)

add_subdirectory(results/findings)
add_subdirectory(results/gate)
add_subdirectory(results/history)
