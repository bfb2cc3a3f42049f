sandproof_program(sandcell-proxy-weakened
  SOURCES main.cpp message.cpp rules.cpp session.cpp wire.cpp
  USES common OpenSSL::SSL Threads::Threads)
