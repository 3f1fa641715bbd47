add_subdirectory(Support)
add_subdirectory(Matrix)
add_subdirectory(Dialect/SparseDitto)
