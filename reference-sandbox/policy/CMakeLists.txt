sandproof_library(tool_policy
  SOURCES condition.cpp engine.cpp json.cpp ledger.cpp rules.cpp schema.cpp schema_pattern.cpp
          rule_index.cpp undo.cpp
  USES common nlohmann_json::nlohmann_json PkgConfig::PCRE2 PkgConfig::RE2)

sandproof_test(tool_policy_test SOURCES engine_test.cpp schema_test.cpp USES tool_policy)
sandproof_benchmark(decision_benchmark
  SOURCES decision_benchmark.cpp
  USES tool_policy benchmark::benchmark_main)
