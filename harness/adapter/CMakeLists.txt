target_sources(harness PRIVATE adapter_driver.cpp)
target_sources(sandproof PRIVATE conform_command.cpp)
