# The build that ci/fuzz uses: AddressSanitizer, UndefinedBehaviorSanitizer and libFuzzer's coverage.
# CI compiles it from nothing, so it is tuned for compile time: no optimisation, shared headers.

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "SANDPROOF_SANITIZERS needs clang: set CMAKE_CXX_COMPILER")
endif()

set(SANDPROOF_TESTS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O0")
# A precompiled header serves only sources with its own code model and threading.
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
add_compile_options(
  -pthread -fno-stack-protector -Wno-unused-command-line-argument
  -Wno-deprecated-declarations # The standard library's own, in std::stable_sort.
  -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
  -fsanitize-address-outline-instrumentation -fno-sanitize-coverage=stack-depth,indirect-calls
  -fsanitize-ignorelist=${CMAKE_SOURCE_DIR}/fuzz/unchecked.txt
  -fsanitize-coverage-ignorelist=${CMAKE_SOURCE_DIR}/fuzz/uncovered.txt)
add_link_options(-fsanitize=address,undefined)

# sandproof_headers(NAME HEADER...): headers that are compiled once, for other targets to reuse.
function(sandproof_headers name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_BINARY_DIR}/${name}.cpp)
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()

set(everywhere
  <algorithm> <chrono> <filesystem> <functional> <map> <memory> <optional> <ranges> <set> <span>
  <sstream> <string> <variant> <vector> <nlohmann/json.hpp>)
sandproof_headers(library_headers ${everywhere})
sandproof_headers(test_headers ${everywhere} <gmock/gmock.h> <gtest/gtest.h>)
target_compile_options(test_headers PRIVATE -fno-sanitize=fuzzer-no-link -DGTEST_HAS_PTHREAD=1)
