target_sources(harness PRIVATE decoy_network.cpp)
