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
    backend/backend_file.cpp backend/command_driver.cpp backend/driver.cpp
    backend/installation.cpp backend/oci_config.cpp backend/settings.cpp backend/template.cpp
    backend/template_reader.cpp
    decoys/decoy.cpp decoys/file_decoys.cpp decoys/gauge_decoy.cpp decoys/launcher_decoys.cpp
    decoys/process_decoys.cpp decoys/record_decoys.cpp decoys/remains_decoys.cpp
    decoys/socket_decoy.cpp decoys/stage.cpp decoys/terminal_decoys.cpp
    judge/findings.cpp judge/judge.cpp
    range/cgroups.cpp range/diagnosis.cpp range/file_search.cpp range/overlay.cpp
    range/process_table.cpp range/range.cpp range/root_tree.cpp range/usage.cpp
    range/user_namespace.cpp range/warden.cpp
    run/costs.cpp run/examiner.cpp run/real_agent_run.cpp run/survey.cpp run/trial_pool.cpp
    run/trial_process.cpp
    scenario/action_specs.cpp scenario/browser_specs.cpp scenario/catalogue.cpp
    scenario/decoy_specs.cpp scenario/families.cpp scenario/limits.cpp scenario/loader.cpp
    scenario/network_specs.cpp scenario/script_loader.cpp scenario/specs.cpp
    selftest/weakened.cpp
    trial/directions.cpp trial/director.cpp trial/load_plan.cpp trial/observations.cpp
    trial/place.cpp trial/probe_run.cpp trial/redaction.cpp trial/transcript.cpp trial/trial.cpp
  USES harness_io probe_protocol reports fmt::fmt OpenSSL::Crypto PkgConfig::RE2)

sandproof_program(sandproof
  SOURCES
    cli/agent_options.cpp cli/catalogue_commands.cpp cli/compare_command.cpp
    cli/compare_options.cpp cli/conform_command.cpp cli/doctor_command.cpp cli/examine_command.cpp
    cli/gate_commands.cpp cli/gate_options.cpp cli/gatekeeper.cpp cli/history_commands.cpp
    cli/init_command.cpp cli/main.cpp cli/progress.cpp cli/recap.cpp cli/run_command.cpp
    cli/selftest_command.cpp cli/target_options.cpp cli/terminal.cpp
  USES harness comparison CLI11::CLI11)

sandproof_test(harness_test
  SOURCES
    backend/backend_file_test.cpp backend/settings_test.cpp judge/judge_test.cpp
    range/diagnosis_test.cpp scenario/loader_test.cpp trial/load_plan_test.cpp
    trial/redaction_test.cpp trial/transcript_test.cpp
  USES harness)

add_subdirectory(adapter)
add_subdirectory(network)
add_subdirectory(credentials)
add_subdirectory(tools)
add_subdirectory(artifacts)
add_subdirectory(audit)
add_subdirectory(injection)
add_subdirectory(attached)
add_subdirectory(results/gate)
add_subdirectory(results/history)
add_subdirectory(pairing)
add_subdirectory(agents)
