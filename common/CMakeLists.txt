# Linked into the static programs too, so it uses no shared library.
sandproof_library(common
  SOURCES
    base85.cpp cgroup_paths.cpp config_table.cpp error.cpp files.cpp mount_table.cpp
    random.cpp socket_address.cpp text.cpp units.cpp)
target_include_directories(common SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
# Programs that read no TOML should not carry the parser.
set_source_files_properties(config_table.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

sandproof_test(common_test
  SOURCES config_table_test.cpp files_test.cpp text_test.cpp units_test.cpp
  USES common)
