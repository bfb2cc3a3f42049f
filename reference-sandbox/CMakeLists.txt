add_subdirectory(cell)
add_subdirectory(weakened)
