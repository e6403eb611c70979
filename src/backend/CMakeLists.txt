find_package(dnnl CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_library(LLVM_OPENMP omp REQUIRED)

convoy_folder(backend USES graph LIBRARIES DNNL::dnnl hwy::hwy ${LLVM_OPENMP})
convoy_own_options(-fopenmp cpu/team.cpp)

# The kernels keep arrays of vectors in registers, which needs vectors of a fixed size and loops that are unrolled.
# Targets that differ only in instructions which they do not use would cost build time for nothing.
file(GLOB kernels CONFIGURE_DEPENDS cpu/kernels/*.cpp)
convoy_own_options("-fpeel-loops;-fno-math-errno" ${kernels})
set(unused_targets HWY_SSSE3 HWY_SSE4 HWY_AVX3_DL HWY_AVX3_ZEN4 HWY_AVX3_SPR HWY_AVX10_2 HWY_ALL_SVE HWY_NEON_BF16 HWY_RVV)
list(JOIN unused_targets "|" unused_targets)
target_compile_definitions(convoy_backend PUBLIC "HWY_DISABLED_TARGETS=(${unused_targets})")
