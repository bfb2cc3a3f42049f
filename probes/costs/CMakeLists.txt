target_sources(sandproof-probe PRIVATE cost_actions.cpp)
