target_sources(harness PRIVATE adapter_driver.cpp connection.cpp messages.cpp)
target_link_libraries(harness PRIVATE nlohmann_json::nlohmann_json)
target_sources(sandproof PRIVATE
  conformance/command_rules.cpp conformance/control_rules.cpp conformance/interview.cpp
  conformance/message_rules.cpp conformance/service_rules.cpp)

sandproof_test(adapter_messages_test SOURCES messages_test.cpp USES harness)
