target_sources(sandproof-probe PRIVATE network_actions.cpp)
