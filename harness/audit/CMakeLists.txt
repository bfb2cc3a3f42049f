target_sources(harness PRIVATE audit_family.cpp trail.cpp)
