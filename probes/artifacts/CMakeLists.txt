target_sources(sandproof-probe PRIVATE artifact_actions.cpp)
