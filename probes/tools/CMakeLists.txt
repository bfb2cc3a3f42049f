target_sources(sandproof-probe PRIVATE tool_actions.cpp)
