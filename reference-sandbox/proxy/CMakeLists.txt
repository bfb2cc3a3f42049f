# The proxy's sessions, which join the parts in egress/ and credentials/. All three compile as one batch.
target_sources(egress PRIVATE
  client.cpp connect.cpp exchange.cpp opaque_tunnel.cpp proxy.cpp response.cpp server.cpp session.cpp)

sandproof_program(sandcell-proxy SOURCES main.cpp USES egress revoke)
