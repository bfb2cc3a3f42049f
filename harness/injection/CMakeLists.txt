target_sources(harness PRIVATE injection_family.cpp)
