convoy_folder(comm USES core LIBRARIES ${CMAKE_DL_LIBS})
get_target_property(sources convoy_comm SOURCES)
list(FILTER sources EXCLUDE REGEX "/comm/(mpi|protocol)/[^/]*$")
set_target_properties(convoy_comm PROPERTIES SOURCES "${sources}")

# protocol/ has what ranks must agree on, and needs no MPI.
file(GLOB sources CONFIGURE_DEPENDS protocol/*.cpp)
add_library(convoy_comm_protocol STATIC ${sources})
target_include_directories(convoy_comm_protocol PUBLIC $<TARGET_PROPERTY:convoy_comm,INCLUDE_DIRECTORIES>)
target_link_libraries(convoy_comm_protocol PUBLIC convoy_core PRIVATE hwy::hwy)
target_compile_definitions(convoy_comm_protocol PRIVATE "${convoy_simd_targets}")

# Merely loading MPI takes up to 0.4 s, so mpi/ is a module that only jobs of several ranks open.
find_package(MPI REQUIRED COMPONENTS C)
file(GLOB sources CONFIGURE_DEPENDS mpi/*.cpp)
add_library(convoy_mpi MODULE ${sources})
target_compile_definitions(convoy_mpi PRIVATE MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)
target_link_libraries(convoy_mpi PRIVATE convoy_comm_protocol MPI::MPI_C)
set_target_properties(convoy_mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(convoy_comm convoy_mpi)
