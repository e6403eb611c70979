find_program(PYTHON python3 REQUIRED)
convoy_tests(checkpoint)
target_compile_definitions(checkpoint_tests PRIVATE CONVOY_PYTHON="${PYTHON}")
