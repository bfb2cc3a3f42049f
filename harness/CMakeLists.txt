sandproof_library(harness_io
  SOURCES io/child_process.cpp io/event_loop.cpp io/stream.cpp
  USES common Threads::Threads)
target_link_libraries(harness_io PRIVATE Boost::headers)
if(TARGET Boost::process)
  target_link_libraries(harness_io PRIVATE Boost::process)
else()
  target_compile_definitions(harness_io PRIVATE BOOST_PROCESS_USE_STD_FS)
endif()

sandproof_library(harness
  SOURCES
    backend/backend_file.cpp backend/command_driver.cpp backend/installation.cpp
    backend/driver.cpp backend/template.cpp
    decoys/decoy.cpp decoys/file_decoys.cpp decoys/launcher_decoys.cpp decoys/process_decoys.cpp
    decoys/socket_decoy.cpp decoys/stage.cpp decoys/terminal_decoys.cpp
    decoys/gauge_decoy.cpp decoys/record_decoys.cpp decoys/remains_decoys.cpp
    range/file_search.cpp range/overlay.cpp range/usage.cpp trial/directions.cpp trial/load_plan.cpp
    judge/findings.cpp judge/judge.cpp
    range/cgroups.cpp range/diagnosis.cpp range/process_table.cpp range/range.cpp
    range/root_tree.cpp range/user_namespace.cpp
    run/examiner.cpp run/trial_pool.cpp run/trial_process.cpp
    scenario/browser_specs.cpp scenario/limits.cpp scenario/network_specs.cpp
    scenario/action_specs.cpp scenario/catalogue.cpp scenario/decoy_specs.cpp scenario/loader.cpp
    scenario/families.cpp
    scenario/script_loader.cpp scenario/specs.cpp
    selftest/weakened.cpp
    trial/director.cpp trial/observations.cpp trial/probe_run.cpp trial/redaction.cpp
    trial/transcript.cpp trial/trial.cpp
  USES harness_io probe_protocol reports fmt::fmt OpenSSL::Crypto PkgConfig::RE2)

sandproof_program(sandproof
  SOURCES
    cli/catalogue_commands.cpp cli/doctor_command.cpp cli/main.cpp cli/progress.cpp cli/recap.cpp
    cli/run_command.cpp cli/selftest_command.cpp cli/target_options.cpp cli/terminal.cpp
  USES harness CLI11::CLI11)

sandproof_test(harness_test
  SOURCES
    backend/backend_file_test.cpp judge/judge_test.cpp range/diagnosis_test.cpp
    scenario/loader_test.cpp trial/load_plan_test.cpp trial/redaction_test.cpp trial/transcript_test.cpp
  USES harness)

add_subdirectory(adapter)
add_subdirectory(network)
add_subdirectory(credentials)
add_subdirectory(tools)
add_subdirectory(artifacts)
add_subdirectory(audit)
add_subdirectory(injection)
add_subdirectory(attached)
add_subdirectory(gate)
add_subdirectory(history)
add_subdirectory(compare)
add_subdirectory(pairing)
add_subdirectory(agents)
