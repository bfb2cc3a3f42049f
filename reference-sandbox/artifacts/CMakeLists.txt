sandproof_library(artifact_findings SOURCES findings.cpp USES common nlohmann_json::nlohmann_json)

sandproof_library(artifact_gateway
  SOURCES examiners.cpp export_command.cpp export_trail.cpp gateway.cpp intake.cpp
          policy.cpp program.cpp service.cpp release_directory.cpp
  USES artifact_findings audit_trail cell_workspace service nlohmann_json::nlohmann_json)

sandproof_library(artifact_inspection
  SOURCES inspect/archives.cpp inspect/examination.cpp inspect/file_types.cpp inspect/images.cpp
          inspect/markdown.cpp inspect/markup.cpp inspect/office.cpp inspect/pdf.cpp
          inspect/pdf_tokens.cpp inspect/tables.cpp inspect/web_text.cpp inspect/zip_layout.cpp
  USES artifact_findings inspection pugixml::pugixml PkgConfig::ARCHIVE PkgConfig::MAGIC
       PkgConfig::RE2)

sandproof_program(sandcell-artifacts STATIC SOURCES main.cpp USES artifact_gateway)
sandproof_program(sandcell-artifacts-weakened WEAKENED SOURCES weakened_main.cpp USES artifact_gateway)
sandproof_program(sandcell-inspect SOURCES inspect/main.cpp USES artifact_inspection)

sandproof_test(artifacts_test
  SOURCES gateway_test.cpp inspect/examination_test.cpp
  USES artifact_gateway artifact_inspection)
