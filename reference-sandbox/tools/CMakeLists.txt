add_subdirectory(../policy policy)

sandproof_library(tool_gateway
  SOURCES
    catalogue.cpp control_server.cpp approvals.cpp gateway.cpp gateway_messages.cpp
    history.cpp host_files.cpp http_server.cpp journal.cpp parts.cpp replies.cpp
    server_cell.cpp settings.cpp trails.cpp
    commands/approvals_command.cpp commands/commands.cpp commands/effects_command.cpp
    commands/request_text.cpp commands/tools_command.cpp
    mcp/http_transport.cpp mcp/protocol.cpp mcp/stdio_transport.cpp mcp/transport.cpp
    mcp/upstream.cpp mcp/wire.cpp
  USES tool_policy audit_trail cell egress service)
set_target_properties(tool_gateway PROPERTIES UNITY_BUILD_BATCH_SIZE 32)

sandproof_program(sandcell-gateway SOURCES main.cpp USES tool_gateway)
sandproof_program(sandcell-mcp STATIC SOURCES bridge/main.cpp USES common Threads::Threads)
sandproof_program(sandcell-gateway-weakened WEAKENED
  SOURCES weakened/damaged_gateway.cpp weakened/damaged_approvals.cpp weakened/damaged_settings.cpp
          weakened/main.cpp
  USES tool_gateway)
