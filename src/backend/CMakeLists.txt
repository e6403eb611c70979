find_package(dnnl CONFIG REQUIRED)
find_library(LLVM_OPENMP omp REQUIRED)

convoy_folder(backend USES graph LIBRARIES DNNL::dnnl hwy::hwy ${LLVM_OPENMP})
convoy_own_options(-fopenmp cpu/team.cpp)

# The kernels keep arrays of vectors in registers, which needs vectors of a fixed size and loops that are unrolled.
file(GLOB kernels CONFIGURE_DEPENDS cpu/kernels/*.cpp)
convoy_own_options("-fpeel-loops;-fno-math-errno" ${kernels})
target_compile_definitions(convoy_backend PUBLIC "${convoy_simd_targets}")
