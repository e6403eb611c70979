find_library(HDF5_LIBRARY hdf5 REQUIRED) # Before version 2, it comes with no file for CMake or pkg-config.
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET GLOBAL zlib)
pkg_check_modules(jpeg REQUIRED IMPORTED_TARGET GLOBAL libjpeg)
find_library(TURBOJPEG_LIBRARY turbojpeg REQUIRED)
pkg_check_modules(png REQUIRED IMPORTED_TARGET GLOBAL libpng)
find_package(Crc32c CONFIG REQUIRED)
convoy_folder(data USES core record graph backend storage formats
              LIBRARIES ${HDF5_LIBRARY} PkgConfig::zlib PkgConfig::jpeg PkgConfig::png Crc32c::crc32c
                        ${TURBOJPEG_LIBRARY} nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

# Arrow brings dozens of libraries, so arrow/library/ is a module that only commands which meet such a file open.
get_target_property(sources convoy_data SOURCES)
set(arrow_sources ${sources})
list(FILTER sources EXCLUDE REGEX "/arrow/library/[^/]*$")
list(REMOVE_ITEM arrow_sources ${sources})
set_target_properties(convoy_data PROPERTIES SOURCES "${sources}")

pkg_check_modules(parquet REQUIRED IMPORTED_TARGET GLOBAL parquet)
add_library(convoy_arrow MODULE ${arrow_sources})
convoy_reuse(convoy_arrow common_headers)
target_include_directories(convoy_arrow PRIVATE $<TARGET_PROPERTY:convoy_data,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(convoy_arrow PRIVATE convoy_core convoy_storage PkgConfig::parquet)
target_link_options(convoy_arrow PRIVATE LINKER:--no-undefined)
set_target_properties(convoy_arrow PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(convoy_data convoy_arrow)

# At -O2, GCC leaves the loops over pixels scalar.
convoy_own_options(-O3 byte_packer.cpp images/resampler.cpp transformer.cpp)
