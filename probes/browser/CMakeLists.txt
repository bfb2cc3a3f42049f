target_sources(sandproof-probe PRIVATE browser_actions.cpp)
