sandproof_library(inspection
  SOURCES compression.cpp runs.cpp scanner.cpp text_encodings.cpp
  USES secrets z ${ZSTD_LIBRARIES})

sandproof_test(inspection_test SOURCES runs_test.cpp scanner_test.cpp USES inspection)
sandproof_benchmark(scanner_benchmark
  SOURCES scanner_benchmark.cpp
  USES inspection benchmark::benchmark_main)
