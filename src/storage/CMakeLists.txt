pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
convoy_folder(storage USES core LIBRARIES PkgConfig::xxhash)
