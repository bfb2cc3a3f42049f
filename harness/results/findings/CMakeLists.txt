sandproof_library(findings
  SOURCES changes.cpp configuration.cpp document.cpp findings.cpp knowledge.cpp options.cpp
          toml_text.cpp ../harden/filter.cpp ../harden/search.cpp ../harden/working_copy.cpp
          ../redaction/redaction.cpp
  USES harness secrets nlohmann_json::nlohmann_json PkgConfig::SECCOMP)
target_link_libraries(sandproof PRIVATE findings)

sandproof_test(findings_test
  SOURCES findings_test.cpp ../harden/search_test.cpp ../redaction/redaction_test.cpp
  USES findings)
