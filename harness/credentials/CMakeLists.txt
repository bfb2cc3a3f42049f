target_sources(harness PRIVATE credential_family.cpp)
