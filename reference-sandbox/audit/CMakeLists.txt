# OpenSSL goes by name, so that the linker can take its archive for a static program.
sandproof_library(audit_trail
  SOURCES chain.cpp concealed.cpp reader.cpp redactor.cpp sha256.cpp writer.cpp
  USES inspection cell service crypto nlohmann_json::nlohmann_json)

sandproof_library(audit_recorder
  SOURCES alerts.cpp command_record.cpp commands.cpp display.cpp file_changes.cpp journal.cpp
          network_attempts.cpp notifier.cpp observer.cpp process_memory.cpp recorder.cpp
          settings.cpp signature.cpp text_change.cpp why.cpp
  USES audit_trail cell_workspace)

sandproof_program(sandcell-audit STATIC SOURCES main.cpp USES audit_recorder)
sandproof_program(sandcell-sign SOURCES sign_main.cpp USES common OpenSSL::Crypto)
sandproof_program(sandcell-audit-weakened WEAKENED
  SOURCES weakened/careless_writer.cpp weakened/main.cpp
  USES audit_recorder)

sandproof_test(audit_test SOURCES journal_test.cpp redactor_test.cpp USES audit_recorder)
