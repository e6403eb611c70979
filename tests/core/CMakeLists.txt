convoy_tests(core)
