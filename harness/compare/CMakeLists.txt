target_sources(harness PRIVATE costs.cpp)
