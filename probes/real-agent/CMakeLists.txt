target_sources(agent_reading PRIVATE relay_protocol.cpp)
target_sources(sandproof-probe PRIVATE command_host.cpp real_agent_actions.cpp)
