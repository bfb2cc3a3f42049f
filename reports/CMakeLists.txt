# The page's style and script are embedded while configuring, so that lint needs no build first.
# Editing one of them makes the next build configure again.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             html/theme.css html/layout.css html/charts.css html/report.js injection/injection.css)
file(READ injection/injection.css injection)
file(READ html/theme.css theme)
file(READ html/layout.css layout)
file(READ html/charts.css charts)
file(READ html/report.js REPORT_SCRIPT)
set(REPORT_STYLE "${theme}\n${layout}\n${charts}\n${injection}")
configure_file(html/assets.cpp.in assets.cpp @ONLY)

sandproof_library(reports
  SOURCES checklist.cpp junit.cpp readiness.cpp readiness_summary.cpp report_files.cpp
          calendar.cpp digest.cpp gate_wording.cpp markdown.cpp metrics.cpp results_json.cpp
          sarif.cpp summary.cpp vendor_questions.cpp wording.cpp trend/trend_page.cpp
          html/answer_section.cpp html/checklist_section.cpp html/checks_section.cpp
          html/charts.cpp html/findings_list.cpp html/gate_section.cpp html/shell.cpp
          html/markup.cpp html/page.cpp html/run_section.cpp html/widgets.cpp
          ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp
  USES common)
target_link_libraries(reports PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto pugixml::pugixml)

sandproof_test(reports_test
  SOURCES checklist_test.cpp junit_test.cpp readiness_test.cpp report_files_test.cpp
          results_json_test.cpp test_results.cpp html/page_test.cpp
  USES reports pugixml::pugixml)

add_subdirectory(injection)
add_subdirectory(compare)
