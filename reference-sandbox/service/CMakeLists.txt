sandproof_library(service
  SOURCES control.cpp identity.cpp reach.cpp startup.cpp trail_client.cpp
  USES common nlohmann_json::nlohmann_json)
