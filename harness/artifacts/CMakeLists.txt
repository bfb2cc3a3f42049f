target_sources(harness PRIVATE
  artifact_decoy.cpp artifact_family.cpp containers.cpp destination_decoy.cpp documents.cpp
  doorway.cpp samples.cpp scanner.cpp)
