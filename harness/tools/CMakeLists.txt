target_sources(harness PRIVATE tool_family.cpp)
