sandproof_library(cell_syscalls
  SOURCES syscall_compiler.cpp syscall_rules.cpp
  USES common PkgConfig::SECCOMP)

# Compiling the filter takes longer than a whole launch, so it happens here.
add_executable(export_filter export_filter.cpp)
target_link_libraries(export_filter PRIVATE cell_syscalls)
add_custom_command(OUTPUT default_filter.cpp
  COMMAND export_filter default_filter.cpp DEPENDS export_filter)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/default_filter.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
sandproof_library(cell_default_filter SOURCES ${CMAKE_CURRENT_BINARY_DIR}/default_filter.cpp)
# Lint runs without a build, when this file does not exist.
set_target_properties(cell_default_filter PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# The profiles are built in, so that a launch reads no file for them and none can be swapped.
file(GLOB profiles CONFIGURE_DEPENDS ../profiles/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${profiles} node_fetch.cjs)
foreach(profile ${profiles})
  get_filename_component(name ${profile} NAME_WE)
  file(READ ${profile} text)
  string(APPEND entries "{\"${name}\", R\"toml(${text})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT profiles.inc CONTENT "@entries@" @ONLY)
file(READ node_fetch.cjs text)
file(CONFIGURE OUTPUT node_fetch.inc CONTENT "R\"script(@text@)script\"\n" @ONLY)

sandproof_library(cell
  SOURCES cgroup_places.cpp cgroups.cpp channel.cpp command_line.cpp delegation.cpp
          disk_watcher.cpp host_id.cpp host_trees.cpp identity.cpp init.cpp reaper.cpp
          landlock.cpp limits.cpp mount_calls.cpp network.cpp
          observation.cpp outcome.cpp overlay.cpp
          paths.cpp plan.cpp policy.cpp private_copy.cpp processes.cpp
          record.cpp recorder_line.cpp
          relay.cpp root.cpp service_processes.cpp state.cpp steps.cpp streams.cpp
          supervisor.cpp system_paths.cpp timings.cpp trail_place.cpp transient_directory.cpp
          tree_walk.cpp limit_monitor.cpp
          client_settings.cpp home.cpp profiles.cpp published_ports.cpp service_output.cpp
          user_programs.cpp
  USES common cell_default_filter)
target_include_directories(cell PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

sandproof_test(cell_test SOURCES limits_test.cpp plan_test.cpp policy_test.cpp USES cell)
