convoy_tests(comm LIBRARIES convoy_comm_protocol hwy::hwy)
target_compile_definitions(comm_tests PRIVATE "${convoy_simd_targets}")
set_tests_properties(comm PROPERTIES ENVIRONMENT GTEST_FILTER=-World.*)

# Every rank runs the test of the world. Each letter is a rank, and names its host.
find_program(MPIEXEC_GFORKER mpiexec.gforker REQUIRED)
foreach(hosts aaa abaab abcaab aaaaaaaaaaaaaaaaa)
  string(LENGTH ${hosts} ranks)
  add_test(NAME world_${hosts}
    COMMAND ${MPIEXEC_GFORKER} -exitinfo -n ${ranks} $<TARGET_FILE:comm_tests> --gtest_brief=1 --gtest_filter=World.*)
  # This mpiexec exits with 0 when a rank is killed.
  set_tests_properties(world_${hosts} PROPERTIES
    ENVIRONMENT "UCX_TLS=self,sm;HOSTS=${hosts}" FAIL_REGULAR_EXPRESSION "signaled with" TIMEOUT 120)
endforeach()
