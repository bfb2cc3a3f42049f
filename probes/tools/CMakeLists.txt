target_sources(sandproof-probe PRIVATE
  call_forms.cpp mcp_session.cpp mcp_transports.cpp tool_actions.cpp tool_client.cpp)
