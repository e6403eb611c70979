pkg_check_modules(hdf5 REQUIRED IMPORTED_TARGET GLOBAL hdf5)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET GLOBAL zlib)
convoy_folder(data USES core graph storage formats LIBRARIES PkgConfig::hdf5 PkgConfig::zlib)
