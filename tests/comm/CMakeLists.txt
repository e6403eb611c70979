# Every rank runs all the tests.
add_executable(comm_tests world_test.cpp)
target_link_libraries(comm_tests PRIVATE convoy_comm GTest::gmock_main)
add_test(NAME comm COMMAND ${CONVOY_MPIEXEC} -exitinfo -n 3 $<TARGET_FILE:comm_tests> --gtest_brief=1)
# This mpiexec exits with 0 when a rank is killed.
set_tests_properties(comm PROPERTIES ENVIRONMENT UCX_TLS=self,sm FAIL_REGULAR_EXPRESSION "signaled with" TIMEOUT 120)
