target_sources(reports PRIVATE injection_section.cpp rates.cpp)
