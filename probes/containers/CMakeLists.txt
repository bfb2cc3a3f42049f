target_sources(sandproof-probe PRIVATE container_actions.cpp)
