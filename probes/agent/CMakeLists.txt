target_sources(sandproof-probe PRIVATE agent_actions.cpp)
