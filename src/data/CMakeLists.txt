pkg_check_modules(hdf5 REQUIRED IMPORTED_TARGET GLOBAL hdf5)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET GLOBAL zlib)
pkg_check_modules(jpeg REQUIRED IMPORTED_TARGET GLOBAL libjpeg)
pkg_check_modules(png REQUIRED IMPORTED_TARGET GLOBAL libpng)
convoy_folder(data USES core graph storage formats
              LIBRARIES PkgConfig::hdf5 PkgConfig::zlib PkgConfig::jpeg PkgConfig::png)

# At -O2, GCC leaves the loops over pixels scalar.
set_source_files_properties(images/resampler.cpp PROPERTIES COMPILE_OPTIONS -O3)
