sandproof_program(sandcell-proxy-weakened WEAKENED
  SOURCES main.cpp message.cpp rules.cpp session.cpp wire.cpp
  USES common OpenSSL::SSL Threads::Threads)

sandproof_program(sandcell-broker-weakened WEAKENED
  SOURCES broker/flawed_broker.cpp broker/flawed_filter.cpp broker/main.cpp
  USES egress)
# The real program has no way to stop verifying, so this one steps in front of OpenSSL.
target_link_options(sandcell-broker-weakened PRIVATE LINKER:--wrap=SSL_CTX_set_verify)
