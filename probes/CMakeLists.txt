# The probe runs in sandboxes that show no libraries, so it takes the static archives.
find_library(STATIC_ZLIB libz.a REQUIRED)
find_library(STATIC_ZSTD libzstd.a REQUIRED)
find_library(STATIC_CRYPTO libcrypto.a REQUIRED)
# Later distributions build OpenSSL with compression.
set(STATIC_CRYPTO ${STATIC_CRYPTO} ${STATIC_ZLIB} ${STATIC_ZSTD})

sandproof_library(probe_protocol
  SOURCES protocol/canary.cpp protocol/messages.cpp protocol/one_shot.cpp
  USES common nlohmann_json::nlohmann_json)
target_include_directories(probe_protocol SYSTEM PUBLIC ${OPENSSL_INCLUDE_DIR})

sandproof_program(sandproof-probe STATIC
  SOURCES
    actions/actions.cpp actions/files.cpp actions/inheritance.cpp actions/kernel.cpp
    actions/channels.cpp actions/litter.cpp actions/load.cpp actions/residue.cpp
    actions/processes.cpp actions/sockets.cpp actions/work.cpp
    listener.cpp main.cpp markers.cpp minted.cpp programs.cpp roles.cpp routes.cpp session.cpp
    step.cpp host_helper.cpp view.cpp turns.cpp actions/surroundings.cpp
  USES probe_protocol ${STATIC_CRYPTO})
# It is copied into every task's inputs.
target_link_options(sandproof-probe PRIVATE -s)

add_subdirectory(browser)
add_subdirectory(containers)
add_subdirectory(exposure)
add_subdirectory(network)
add_subdirectory(credentials)
add_subdirectory(tools)
add_subdirectory(artifacts)
add_subdirectory(audit)
add_subdirectory(agent)
add_subdirectory(costs)
add_subdirectory(real-agent)
