cmake_minimum_required(VERSION 3.28)
project(convoy VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -fno-semantic-interposition)

find_package(PkgConfig REQUIRED)
set(THREADS_PREFER_PTHREAD_FLAG ON) # As some libraries ask later; else a second configuration changes every command.
find_package(Threads REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

include(cmake/precompiled.cmake)
include(cmake/folder.cmake)
include(cmake/plugin_interface.cmake)
include(cmake/simd.cmake)
convoy_precompile(common_headers)
convoy_precompile(cold_headers COLD)

# A folder may use only those before it.
foreach(folder core record graph backend storage comm checkpoint formats data launch run train als advise cli)
  add_subdirectory(src/${folder})
endforeach()

enable_testing()
add_subdirectory(tests)
add_subdirectory(benchmarks)
