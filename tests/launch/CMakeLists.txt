convoy_tests(launch)
