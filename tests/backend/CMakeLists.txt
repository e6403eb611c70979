find_package(hwy CONFIG REQUIRED)
convoy_tests(backend LIBRARIES hwy::hwy)
