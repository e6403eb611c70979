convoy_folder(comm USES core LIBRARIES ${CMAKE_DL_LIBS})

# Merely loading MPI takes up to 0.4 s, so mpi/ is a module that only jobs of several ranks open.
get_target_property(sources convoy_comm SOURCES)
list(FILTER sources EXCLUDE REGEX "/comm/mpi/[^/]*$")
set_target_properties(convoy_comm PROPERTIES SOURCES "${sources}")

find_package(MPI REQUIRED COMPONENTS C)
add_library(convoy_mpi MODULE mpi/mpi_world.cpp)
target_include_directories(convoy_mpi PRIVATE $<TARGET_PROPERTY:convoy_comm,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(convoy_mpi PRIVATE MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)
target_link_libraries(convoy_mpi PRIVATE convoy_core MPI::MPI_C)
set_target_properties(convoy_mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(convoy_comm convoy_mpi)
