add_subdirectory(inspection)

sandproof_library(egress
  SOURCES
    budget.cpp events.cpp inspect.cpp quarantine.cpp remedy.cpp resolver.cpp upstreams.cpp
    http/destination.cpp http/message.cpp http/parser.cpp http/serialise.cpp
    http/websocket.cpp http/whole_body.cpp
    io/event_loop.cpp io/stream.cpp io/workers.cpp
    rules/address.cpp rules/decide.cpp rules/host.cpp rules/policy.cpp rules/upstream_proxy.cpp
    tls/authority.cpp tls/client_hello.cpp tls/openssl.cpp tls/trust.cpp
  USES inspection service Boost::url OpenSSL::SSL Threads::Threads)
set_target_properties(egress PROPERTIES UNITY_BUILD_BATCH_SIZE 48)
# In a batched build GCC mistakes each source for a header, and objects to its coroutine frames.
target_compile_options(egress PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

sandproof_test(egress_test
  SOURCES
    http/parser_test.cpp http/websocket_test.cpp rules/address_test.cpp
    rules/host_test.cpp rules/policy_test.cpp
    tls/client_hello_test.cpp
  USES egress)
