find_package(GTest CONFIG REQUIRED)
convoy_precompile(test_headers COLD HEADERS <gmock/gmock.h> <gtest/gtest.h> LIBRARIES GTest::gmock)

# convoy_tests(NAME [USES folder...] [LIBRARIES library...])
#
# Makes the program NAME_tests from every .cpp file under the current folder, to test src/NAME.
function(convoy_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  convoy_reuse(${name}_tests test_headers)
  list(TRANSFORM arg_USES PREPEND convoy_)
  target_link_libraries(${name}_tests PRIVATE convoy_${name} ${arg_USES} ${arg_LIBRARIES} GTest::gmock_main)
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
