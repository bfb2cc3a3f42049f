target_sources(sandproof-probe PRIVATE audit_actions.cpp)
