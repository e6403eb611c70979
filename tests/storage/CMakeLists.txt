convoy_tests(storage)
