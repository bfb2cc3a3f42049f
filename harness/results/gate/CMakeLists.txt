sandproof_library(gate
  SOURCES baseline.cpp check_rulings.cpp conclusion.cpp decision.cpp gate_file.cpp gate_file_text.cpp
          repeats.cpp requirements.cpp shards.cpp signature.cpp
  USES history OpenSSL::Crypto)
target_link_libraries(harness PUBLIC gate)

target_sources(sandproof PRIVATE fingerprint.cpp)

sandproof_test(gate_test
  SOURCES decision_test.cpp gate_file_test.cpp shards_test.cpp ../history/history_test.cpp
  USES gate pugixml::pugixml)
