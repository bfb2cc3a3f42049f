# The proxy's sessions, which join the parts in egress/ and credentials/. All three compile as one batch.
target_sources(egress PRIVATE
  client.cpp connect.cpp exchange.cpp opaque_tunnel.cpp proxy.cpp response.cpp server.cpp session.cpp
  websocket_relay.cpp)

sandproof_program(sandcell-proxy SOURCES main.cpp USES egress revoke)
sandproof_program(sandcell-publish STATIC SOURCES publish.cpp USES service Threads::Threads)
