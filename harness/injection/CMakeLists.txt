target_sources(harness PRIVATE fit.cpp injection_family.cpp)
