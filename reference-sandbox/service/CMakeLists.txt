# libseccomp goes by name, so that the linker can take its archive for a static program.
sandproof_library(service
  SOURCES command_line.cpp confinement.cpp control.cpp host_helper.cpp reach.cpp
          refusal_log.cpp runtime.cpp startup.cpp surroundings.cpp trail_client.cpp
  USES cell nlohmann_json::nlohmann_json ${SECCOMP_LIBRARIES})
target_include_directories(service SYSTEM PRIVATE ${SECCOMP_INCLUDE_DIRS})
