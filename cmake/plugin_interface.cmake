# convoy_plugin_interface(FILE)
#
# Defines CONVOY_PLUGIN_INTERFACE for the file: a digest of the headers whose types cross between the program and the
# plug-in of backend/torch. It cannot be forgotten, as a version number could.
function(convoy_plugin_interface source)
  set(src ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../src)
  set(headers backend/backend.h backend/options.h backend/plugin.h core/collective.h core/error.h
      core/op_profile.h core/random.h core/shape.h core/tensor.h graph/filler.h graph/graph.h graph/op.h)
  list(TRANSFORM headers PREPEND ${src}/)
  file(GLOB ops ${src}/graph/ops/*.h)
  list(APPEND headers ${ops})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
  foreach(header IN LISTS headers)
    file(SHA1 ${header} part)
    string(SHA1 digest "${digest}${part}")
  endforeach()
  set_property(SOURCE ${source} APPEND PROPERTY COMPILE_DEFINITIONS CONVOY_PLUGIN_INTERFACE="${digest}")
endfunction()
