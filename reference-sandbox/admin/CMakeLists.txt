sandproof_program(sandcell-admin
  SOURCES digest.cpp evidence.cpp freeze.cpp kill.cpp listing.cpp main.cpp workspaces.cpp
  USES cell nlohmann_json::nlohmann_json OpenSSL::Crypto)
