target_sources(harness PRIVATE costs.cpp)
target_sources(sandproof PRIVATE compare_command.cpp compare_options.cpp)
target_link_libraries(sandproof PRIVATE comparison)
