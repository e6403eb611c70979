find_package(hwy CONFIG REQUIRED)

# Highway's targets that differ only in instructions which no kernel uses would cost build time for nothing.
set(unused_targets HWY_SSSE3 HWY_SSE4 HWY_AVX3_DL HWY_AVX3_ZEN4 HWY_AVX3_SPR HWY_AVX10_2 HWY_ALL_SVE HWY_NEON_BF16 HWY_RVV)
list(JOIN unused_targets "|" unused_targets)
set(convoy_simd_targets "HWY_DISABLED_TARGETS=(${unused_targets})")
