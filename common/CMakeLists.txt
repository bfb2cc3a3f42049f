# Linked into the static programs too, so it uses no shared library.
sandproof_library(common
  SOURCES
    base64.cpp base85.cpp cgroup_paths.cpp config_table.cpp error.cpp files.cpp mount_table.cpp
    random.cpp socket_address.cpp spawn.cpp text.cpp units.cpp)
target_include_directories(common SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
# Programs that read no TOML should not carry the parser.
set_source_files_properties(config_table.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

sandproof_library(static_program SOURCES static_program.cpp)
target_link_options(static_program INTERFACE
  -static-pie LINKER:--wrap=dlopen,--wrap=getaddrinfo,--wrap=gethostbyname,--undefined=__wrap_dlopen)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS secret_patterns.txt)
file(READ secret_patterns.txt secret_patterns)
file(CONFIGURE OUTPUT secret_patterns.inc CONTENT "R\"patterns(@secret_patterns@)patterns\"\n" @ONLY)
# RE2 goes by name, so that the linker can take its archive for a static program.
sandproof_library(secrets SOURCES secrets.cpp USES common ${RE2_LIBRARIES})
target_include_directories(secrets PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

sandproof_test(common_test
  SOURCES base64_test.cpp config_table_test.cpp files_test.cpp secrets_test.cpp spawn_test.cpp
          text_test.cpp units_test.cpp
  USES secrets)
