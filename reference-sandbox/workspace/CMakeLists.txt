set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS rules.txt)
file(READ rules.txt workspace_rules)
file(CONFIGURE OUTPUT rules.inc CONTENT "R\"rules(@workspace_rules@)rules\"\n" @ONLY)

sandproof_library(cell_workspace
  SOURCES add_repository.cpp arrivals.cpp carrier.cpp changes.cpp entry.cpp git_config.cpp
          git_index.cpp git_rules.cpp git_units.cpp guards.cpp host_writer.cpp layers.cpp
          listing.cpp memory.cpp obstacles.cpp renames.cpp repository.cpp rules.cpp secrets.cpp
          stale_names.cpp store.cpp survey.cpp sweep.cpp sweep_directories.cpp sweep_files.cpp
          sweep_git.cpp tree.cpp view_writer.cpp workspace.cpp
  USES cell Threads::Threads)
target_include_directories(cell_workspace PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

sandproof_test(workspace_test SOURCES git_config_test.cpp rules_test.cpp survey_test.cpp
  USES cell_workspace)
