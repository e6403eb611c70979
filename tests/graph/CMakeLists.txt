convoy_tests(graph)
