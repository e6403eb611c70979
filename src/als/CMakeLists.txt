convoy_folder(als
  USES core record backend storage checkpoint data launch run
  LIBRARIES hwy::hwy nlohmann_json::nlohmann_json)

# As in backend/: arrays of vectors stay in registers only if their loops are unrolled.
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cpp)
convoy_own_options("-fpeel-loops;-fno-math-errno" ${kernels})
