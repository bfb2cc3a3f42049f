target_sources(sandproof PRIVATE ../compare/lead_options.cpp)
