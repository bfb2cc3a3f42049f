target_sources(harness PRIVATE artifact_family.cpp)
