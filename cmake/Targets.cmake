# How every library, program and test of the project is built.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -D_FORTIFY_SOURCE=2")
# Library headers dominate compile and lint time, so the scripts under ci/ build in batches.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers -fstack-protector-strong
                    -ffunction-sections -fdata-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  # It takes every lookup by a temporary key for a dangling reference.
  add_compile_options(-Wno-dangling-reference)
  # Ubuntu's has a level built in, and warns in each file if it is given another.
  string(PREPEND CMAKE_CXX_FLAGS_RELEASE "-U_FORTIFY_SOURCE ")
endif()
if(SANDPROOF_WERROR)
  add_compile_options(-Werror)
endif()
add_compile_definitions(_GLIBCXX_ASSERTIONS SANDPROOF_VERSION="${PROJECT_VERSION}")
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
include_directories(${CMAKE_SOURCE_DIR})

if(SANDPROOF_SANITIZERS)
  include(${CMAKE_CURRENT_LIST_DIR}/Sanitizers.cmake)
endif()

# All that is installed or packed, without the tests and benchmarks.
add_custom_target(product)
add_custom_target(sandcell_programs)

# sandproof_library(NAME SOURCES ... [USES ...])
function(sandproof_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC ${ARG_USES})
  if(SANDPROOF_SANITIZERS)
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    target_precompile_headers(${name} REUSE_FROM library_headers)
  endif()
endfunction()

# sandproof_program(NAME [STATIC] [WEAKENED] SOURCES ... [USES ...]): lands in bin/ and is installed.
# One that is weakened for the selftest goes to libexec/sandproof/, off the PATH.
function(sandproof_program name)
  cmake_parse_arguments(ARG "STATIC;WEAKENED" "" "SOURCES;USES" ${ARGN})
  set(place bin)
  if(ARG_WEAKENED)
    set(place libexec/sandproof)
  endif()
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_USES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/${place})
  if(ARG_STATIC)
    target_link_libraries(${name} PRIVATE static_program)
  endif()
  if(SANDPROOF_SANITIZERS)
    # Sanitizers work neither in a static program nor under the programs' own syscall filters.
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  else()
    add_dependencies(product ${name})
    if(name MATCHES "^sandcell")
      add_dependencies(sandcell_programs ${name})
    endif()
    install(TARGETS ${name} DESTINATION ${place})
  endif()
endfunction()

# sandproof_test(NAME SOURCES ... [USES ...]): GoogleTest, for what needs no namespaces.
function(sandproof_test name)
  if(NOT SANDPROOF_TESTS)
    return()
  endif()
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_USES} GTest::gmock GTest::gtest_main)
  target_compile_options(${name} PRIVATE -O0 -U_FORTIFY_SOURCE)
  target_compile_definitions(${name} PRIVATE SANDPROOF_SOURCE_DIR="${CMAKE_SOURCE_DIR}")
  if(SANDPROOF_SANITIZERS)
    target_precompile_headers(${name} REUSE_FROM test_headers)
    target_compile_options(${name} PRIVATE -fno-sanitize=fuzzer-no-link)
  endif()
  add_test(NAME ${name} COMMAND ${name})
  # These tests have no prerequisites, so a skip is a fault.
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]" TIMEOUT 300)
endfunction()

# sandproof_benchmark(NAME SOURCES ... [USES ...]): lands in bench/.
function(sandproof_benchmark name)
  if(NOT SANDPROOF_BENCHMARKS)
    return()
  endif()
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_USES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bench)
endfunction()
