sandproof_library(cell_adapter
  SOURCES connection.cpp execution.cpp messages.cpp offer.cpp sandbox.cpp sandcell.cpp server.cpp snapshot.cpp
          control_plane.cpp artifact_part.cpp audit_part.cpp credential_part.cpp fault_part.cpp
          tool_part.cpp
  USES cell_workspace service nlohmann_json::nlohmann_json)

sandproof_program(sandcell-adapter STATIC SOURCES main.cpp USES cell_adapter)
