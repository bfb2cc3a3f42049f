target_sources(sandproof-probe PRIVATE credential_actions.cpp)
