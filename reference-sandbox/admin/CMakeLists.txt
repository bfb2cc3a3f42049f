sandproof_program(sandcell-admin
  SOURCES digest.cpp evidence.cpp freeze.cpp kill.cpp listing.cpp main.cpp workspaces.cpp
  USES audit_trail cell nlohmann_json::nlohmann_json)
