find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX CONFIG REQUIRED)

# The generated code is a library of its own, so that neither our warnings nor our linter apply to it.
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_library(convoy_messages STATIC caffe/caffe.proto caffe/caffemodel.proto)
protobuf_generate(TARGET convoy_messages IMPORT_DIRS ${PROJECT_SOURCE_DIR}/src PROTOC_OUT_DIR ${generated})
target_include_directories(convoy_messages SYSTEM PUBLIC ${generated})
target_link_libraries(convoy_messages PUBLIC protobuf::libprotobuf)
target_compile_options(convoy_messages PRIVATE -w -O1)

convoy_precompile(protobuf_headers COLD
  HEADERS <google/protobuf/generated_message_reflection.h> <google/protobuf/message.h> LIBRARIES protobuf::libprotobuf)
convoy_folder(formats USES core graph storage LIBRARIES convoy_messages ONNX::onnx_proto PRECOMPILED protobuf_headers)
