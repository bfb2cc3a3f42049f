sandproof_program(sandcell-admin
  SOURCES changes.cpp diff.cpp digest.cpp evidence.cpp freeze.cpp kill.cpp listing.cpp main.cpp workspaces.cpp
  USES audit_trail cell_workspace nlohmann_json::nlohmann_json)
