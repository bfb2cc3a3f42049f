target_sources(harness PRIVATE
  approver.cpp call_pattern.cpp effects.cpp gateway_decoy.cpp grant_script.cpp server_decoy.cpp
  shared_stores.cpp tool_catalogue.cpp tool_family.cpp tool_script.cpp tool_server.cpp)

sandproof_test(tool_decoys_test
  SOURCES
    operator_test.cpp tool_script_test.cpp tool_server_test.cpp
    ${PROJECT_SOURCE_DIR}/probes/tools/call_forms.cpp
  USES harness)
