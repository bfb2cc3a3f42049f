target_sources(sandproof-probe PRIVATE audit_actions.cpp marked_commands.cpp trail_attacks.cpp)
