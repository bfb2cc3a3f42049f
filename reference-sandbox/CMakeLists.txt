add_subdirectory(cell)
add_subdirectory(weakened)
add_subdirectory(egress)
