find_program(PYTHON python3 REQUIRED)
convoy_tests(data)
target_compile_definitions(data_tests PRIVATE CONVOY_PYTHON="${PYTHON}")
