sandproof_library(history
  SOURCES changes.cpp record.cpp retention.cpp store.cpp streak.cpp trend.cpp
  USES reports)
target_link_libraries(history PRIVATE nlohmann_json::nlohmann_json)

# It starts a process, which the benchmark and the tests need not link.
target_sources(sandproof PRIVATE notification.cpp)

sandproof_benchmark(trend_benchmark SOURCES trend_benchmark.cpp USES history benchmark::benchmark_main)
