target_sources(harness PRIVATE ../pairing/pairing.cpp)
