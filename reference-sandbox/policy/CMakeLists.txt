sandproof_library(tool_policy
  SOURCES condition.cpp engine.cpp json.cpp ledger.cpp rules.cpp schema.cpp undo.cpp
  USES common nlohmann_json::nlohmann_json PkgConfig::RE2)
