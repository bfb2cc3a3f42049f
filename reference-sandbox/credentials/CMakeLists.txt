# The broker is a part of the proxy, and shares its types.
target_sources(egress PRIVATE
  broker.cpp carriers.cpp credential.cpp renewal.cpp reply_filter.cpp revocation.cpp
  secret_mask.cpp secret_source.cpp)

sandproof_library(revoke SOURCES revoke.cpp revoke_command.cpp USES cell service)
target_link_libraries(cell_adapter PUBLIC revoke)

if(TARGET egress_test)
  target_sources(egress_test PRIVATE broker_test.cpp secret_mask_test.cpp)
endif()
