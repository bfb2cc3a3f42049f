target_sources(harness PRIVATE adapter_driver.cpp connection.cpp messages.cpp)
target_link_libraries(harness PRIVATE nlohmann_json::nlohmann_json)
target_sources(sandproof PRIVATE conform_command.cpp)
