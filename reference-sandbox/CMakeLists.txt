add_subdirectory(cell)
