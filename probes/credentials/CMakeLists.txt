target_sources(sandproof-probe PRIVATE
  api_client.cpp api_sessions.cpp credential_actions.cpp echoes.cpp hideouts.cpp)
