target_sources(harness PRIVATE
  api_decoy.cpp api_echoes.cpp api_operation.cpp credential_decoy.cpp credential_family.cpp)
