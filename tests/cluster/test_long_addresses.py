"""Ranks find each other under Slurm, mpiexec and --hosts, though their addresses are as long as MPICH allows."""

import pytest

from runner import compile_library

# As on a host with many RDMA ports. MPICH would shorten a run of zeros.
LENGTHEN = """
#include <dlfcn.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>

extern "C" signed char ucp_worker_get_address(void* worker, char** address, size_t* length) {
  const auto real = reinterpret_cast<decltype(&ucp_worker_get_address)>(dlsym(RTLD_NEXT, __func__));
  const signed char status = real(worker, address, length);
  *address = static_cast<char*>(realloc(*address, 4096));
  memset(*address + *length, 'x', 4096 - *length);
  *length = 4096;
  fputs("lengthened", stderr);
  return status;
}
"""


@pytest.fixture(scope="module")
def lengthened(tmp_path_factory):
    return f"LD_PRELOAD={compile_library(tmp_path_factory.mktemp('preload') / 'lengthen.so', LENGTHEN)}"


def assert_ranks_meet(convoy, under, *flags):
    done = convoy.run("bench", "--net", "lenet", "--batch", 2, "--steps", 2, *flags, under=under)
    assert done.returncode == 0, done.stderr
    assert "lengthened" in done.stderr
    assert "eth1 10.77.0.2 on node1" in done.stderr


def test_under_slurm(convoy, slurm, lengthened):
    assert_ranks_meet(convoy, [*slurm.srun(2, 3), "env", lengthened])


def test_under_mpiexec(convoy, make_hosts, lengthened):
    hosts = make_hosts(2)
    assert_ranks_meet(convoy, [*hosts[0].prefix, *hosts.mpiexec(), "env", lengthened])


def test_under_convoys_own_launcher(convoy, make_hosts, lengthened):
    hosts = make_hosts(2)
    assert_ranks_meet(convoy, [*hosts[0].prefix, "env", lengthened], "--hosts", hosts.names)
