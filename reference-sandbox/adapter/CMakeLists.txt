sandproof_library(cell_adapter
  SOURCES connection.cpp execution.cpp messages.cpp offer.cpp sandbox.cpp server.cpp snapshot.cpp
  USES cell nlohmann_json::nlohmann_json)

sandproof_program(sandcell-adapter STATIC SOURCES main.cpp USES cell_adapter)
