convoy_tests(train)
