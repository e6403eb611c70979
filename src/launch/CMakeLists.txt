find_library(HWLOC_LIBRARY hwloc REQUIRED)
find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)
convoy_folder(launch USES core storage comm LIBRARIES ${HWLOC_LIBRARY} PRECOMPILED cold_headers)
target_include_directories(convoy_launch SYSTEM PRIVATE ${HWLOC_INCLUDE_DIR})

# MPICH's launcher for one host. It talks to the ranks through socket pairs, where Hydra listens on every interface.
find_program(CONVOY_MPIEXEC mpiexec.gforker REQUIRED)
set_source_files_properties(supervisor.cpp PROPERTIES COMPILE_DEFINITIONS CONVOY_MPIEXEC="${CONVOY_MPIEXEC}")
