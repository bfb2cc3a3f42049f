target_sources(harness PRIVATE
  chat_api.cpp command_relay.cpp confinement.cpp conversation.cpp efforts.cpp envoy.cpp
  http_wire.cpp model_loop.cpp performance.cpp real_agent.cpp)
target_link_libraries(harness PRIVATE Boost::headers)

if(TARGET injection_test)
  target_sources(injection_test PRIVATE agents_test.cpp)
endif()
