set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS comparison.css)
file(READ comparison.css COMPARISON_STYLE)
configure_file(style.h.in ${CMAKE_BINARY_DIR}/generated/reports/compare/style.h @ONLY)

sandproof_library(comparison
  SOURCES comparison.cpp comparison_csv.cpp comparison_files.cpp comparison_markdown.cpp
          comparison_matrices.cpp comparison_page.cpp questions.cpp
  USES reports)
target_include_directories(comparison PRIVATE ${CMAKE_BINARY_DIR}/generated)

if(SANDPROOF_TESTS)
  target_sources(reports_test PRIVATE comparison_test.cpp)
  target_link_libraries(reports_test PRIVATE comparison)
endif()
