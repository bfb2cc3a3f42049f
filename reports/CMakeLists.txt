sandproof_library(reports
  SOURCES checklist.cpp junit.cpp readiness.cpp readiness_summary.cpp report_files.cpp
          results_json.cpp wording.cpp
  USES common)
target_link_libraries(reports PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml)
