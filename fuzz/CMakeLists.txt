if(NOT SANDPROOF_TESTS)
  return()
endif()

# Other builds know of the sources only so that they are linted.
sandproof_library(fuzz_targets
  SOURCES
    adapter_messages.cpp agent_documents.cpp artifact_files.cpp audit_trails.cpp entry.cpp
    host_matching.cpp mcp_calls.cpp mcp_replies.cpp policy_files.cpp probe_frames.cpp
    proxy_requests.cpp report_text.cpp results_files.cpp scenario_files.cpp server_names.cpp
    engine_files.cpp launcher_files.cpp websocket_frames.cpp workspace_files.cpp
    witness_input.cpp support/input.cpp support/mock_network.cpp support/report_forms.cpp
  USES harness comparison findings artifact_gateway artifact_inspection audit_recorder cell_adapter
       tool_gateway)
set_target_properties(fuzz_targets PROPERTIES EXCLUDE_FROM_ALL ON)

if(SANDPROOF_SANITIZERS)
  file(CONFIGURE OUTPUT nothing.cpp CONTENT "")
  add_executable(sandproof-fuzz ${CMAKE_CURRENT_BINARY_DIR}/nothing.cpp $<TARGET_OBJECTS:fuzz_targets>)
  target_link_libraries(sandproof-fuzz PRIVATE fuzz_targets)
  target_link_options(sandproof-fuzz PRIVATE -fsanitize=fuzzer
                      LINKER:--wrap=socket,--wrap=connect,--wrap=getaddrinfo)
endif()
