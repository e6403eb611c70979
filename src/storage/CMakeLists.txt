pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
# HDF5 loads libcurl in any case, so a module would save no time at start-up.
pkg_check_modules(curl REQUIRED IMPORTED_TARGET GLOBAL libcurl libcrypto)
pkg_check_modules(pugixml REQUIRED IMPORTED_TARGET GLOBAL pugixml)
convoy_folder(storage USES core
              LIBRARIES PkgConfig::xxhash PkgConfig::curl PkgConfig::pugixml nlohmann_json::nlohmann_json)

convoy_own_options(-O3 number_type.cpp) # At -O2, GCC leaves its loops scalar.
