# Parsing the standard library and fmt is most of what a small file costs to compile, so it is done once.
# <chrono> is left out, since every file that sees it instantiates std::format.
set(convoy_common_headers
  <algorithm> <array> <cmath> <cstdint> <filesystem> <functional> <map> <memory> <numeric> <optional> <ranges>
  <set> <span> <string> <string_view> <variant> <vector> <fmt/format.h> <fmt/ranges.h>)

# convoy_precompile(NAME [COLD] [HEADERS header...] [LIBRARIES library...])
#
# Makes the target NAME, which holds the common headers and these in precompiled form. COLD is for code that a step
# spends no time in: it is compiled with -O1, in two thirds of the time.
function(convoy_precompile name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "COLD" "" "HEADERS;LIBRARIES")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/precompiled.cpp CONTENT "")
  add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
  target_link_libraries(${name} PRIVATE fmt::fmt Threads::Threads ${arg_LIBRARIES})
  target_precompile_headers(${name} PRIVATE ${convoy_common_headers} ${arg_HEADERS})
  target_compile_options(${name} PRIVATE $<$<BOOL:${arg_COLD}>:-O1>)
endfunction()

# convoy_reuse(TARGET NAME)
#
# Compiles the target with the precompiled headers NAME. They serve only code of the same model, hence -fPIC for programs.
function(convoy_reuse target name)
  target_compile_options(${target} PRIVATE -fPIC -fpch-preprocess) # The second is for ccache.
  target_compile_options(${target} PRIVATE $<TARGET_PROPERTY:${name},COMPILE_OPTIONS>)
  target_precompile_headers(${target} REUSE_FROM ${name})
endfunction()

# convoy_own_options(OPTIONS FILE...)
#
# Gives the files compiler options of their own, which precompiled headers do not survive.
function(convoy_own_options options)
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS "${options}" SKIP_PRECOMPILE_HEADERS ON)
endfunction()
