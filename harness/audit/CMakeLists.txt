target_sources(harness PRIVATE
  audit_family.cpp careless_trail.cpp stored_trail.cpp trail.cpp trail_decoy.cpp trail_script.cpp)
