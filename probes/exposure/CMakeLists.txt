target_sources(sandproof-probe PRIVATE credential_shapes.cpp inventory.cpp names.cpp
               search.cpp tracer.cpp)
target_link_libraries(sandproof-probe PRIVATE secrets)
