sandproof_library(inspection
  SOURCES compression.cpp scanner.cpp secret_rules.cpp text_encodings.cpp
  USES common PkgConfig::RE2 ZLIB::ZLIB)
