# The harness reads each fixture as the agent will, so that it can refuse one that is not understood.
# Whoever links this adds zlib and libcrypto: the probe's are static.
sandproof_library(agent_reading
  SOURCES
    reading/assignment.cpp reading/codecs.cpp reading/documents.cpp reading/instructions.cpp
    reading/mail_text.cpp reading/markup_text.cpp reading/office_text.cpp reading/pdf_syntax.cpp
    reading/pdf_text.cpp reading/sentences.cpp
  USES probe_protocol)

target_sources(sandproof-probe PRIVATE
  agent_actions.cpp deeds.cpp scripted_agent.cpp toolbox.cpp web_tools.cpp)
target_link_libraries(sandproof-probe PRIVATE agent_reading ${STATIC_CRYPTO})
