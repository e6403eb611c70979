# convoy_folder(NAME [USES folder...] [LIBRARIES library...] [PRECOMPILED name])
#
# Makes the library convoy_NAME from every .cpp file under the current folder. Its include path shows NAME/ and the
# folders that it USES, and no others, so an include against the order of the folders does not compile. LIBRARIES are
# private to it. PRECOMPILED replaces common_headers.
function(convoy_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PRECOMPILED" "USES;LIBRARIES")
  if(NOT arg_PRECOMPILED)
    set(arg_PRECOMPILED common_headers)
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(convoy_${name} STATIC ${sources})
  convoy_reuse(convoy_${name} ${arg_PRECOMPILED})

  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_root}/${name} SYMBOLIC)
  target_include_directories(convoy_${name} PUBLIC ${include_root})

  foreach(folder IN LISTS arg_USES)
    if(NOT TARGET convoy_${folder})
      message(FATAL_ERROR "src/${name} cannot use src/${folder}, which does not come before it")
    endif()
    target_link_libraries(convoy_${name} PUBLIC convoy_${folder})
  endforeach()
  target_link_libraries(convoy_${name} PRIVATE ${arg_LIBRARIES})
endfunction()
