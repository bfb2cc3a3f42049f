target_sources(harness PRIVATE paired_driver.cpp pairing.cpp)
