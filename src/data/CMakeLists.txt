find_library(HDF5_LIBRARY hdf5 REQUIRED) # Before version 2, it comes with no file for CMake or pkg-config.
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET GLOBAL zlib)
pkg_check_modules(jpeg REQUIRED IMPORTED_TARGET GLOBAL libjpeg)
pkg_check_modules(png REQUIRED IMPORTED_TARGET GLOBAL libpng)
convoy_folder(data USES core graph storage formats
              LIBRARIES ${HDF5_LIBRARY} PkgConfig::zlib PkgConfig::jpeg PkgConfig::png)

# At -O2, GCC leaves the loops over pixels scalar.
convoy_own_options(-O3 images/resampler.cpp)
