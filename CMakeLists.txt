cmake_minimum_required(VERSION 3.22)
project(sandproof VERSION 0.1.0 LANGUAGES CXX)

option(SANDPROOF_TESTS "Build the tests" OFF)
option(SANDPROOF_BENCHMARKS "Build the benchmarks" OFF)
option(SANDPROOF_SANITIZERS "Build only the unit tests and fuzzers, with sanitizers (clang)" OFF)
option(SANDPROOF_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(common)
add_subdirectory(reports)
add_subdirectory(probes)
add_subdirectory(harness)
add_subdirectory(reference-sandbox)
add_subdirectory(fuzz)

# The programs look for their data in ../share/sandproof, in the build tree as after installation.
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/share/sandproof)
foreach(data scenarios backends fixes)
  file(CREATE_LINK ${CMAKE_SOURCE_DIR}/${data} ${CMAKE_BINARY_DIR}/share/sandproof/${data} SYMBOLIC)
  install(DIRECTORY ${data} DESTINATION share/sandproof USE_SOURCE_PERMISSIONS)
endforeach()

if(NOT SANDPROOF_SANITIZERS)
  add_subdirectory(packaging)
endif()
