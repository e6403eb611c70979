#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <thread>

#include "comm/world.h"

// MPI's own errors keep their default, which ends the job: no call can be trusted after one.

namespace convoy {
namespace {

using namespace std::chrono_literals;

/// Sums travel in pieces of this size: it keeps counts within an int, and MPI's scratch memory small.
constexpr size_t kPieceBytes = size_t{4} << 20;

/// Completes a request. MPI_Wait would spin for as long as the slowest rank takes; this polls hard only for `patience`,
/// and then sleeps for a sixteenth of the time so far, so that it is never late by much.
void wait(MPI_Request& request, std::chrono::nanoseconds patience) {
  constexpr int kTestsPerTurn = 16;  // A collective advances only inside MPI's calls, and by one stage in each.
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    for (int test = 0; test < kTestsPerTurn; ++test) {
      int done = 0;
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      if (done != 0) return;
    }
    const std::chrono::nanoseconds waited = std::chrono::steady_clock::now() - start;
    if (waited < patience) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(waited / 16, 1ms));
    }
  }
}

void wait_for_peers(MPI_Request& request) { wait(request, 1ms); }
void wait_for_transfer(MPI_Request& request) { wait(request, 50ms); }

/// MPICH 5 keeps the name of its shared memory until MPI_Finalize, so each killed job would leave megabytes of it
/// behind. Once every rank has it open, the name is of no use.
void unlink_shared_memory() {
  std::error_code ignored;
  for (const auto& descriptor : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    const std::filesystem::path file = std::filesystem::read_symlink(descriptor, ignored);
    if (file.string().starts_with("/dev/shm/mpich_shm_")) std::filesystem::remove(file, ignored);
  }
}

class MpiWorld final : public World {
 public:
  MpiWorld() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    call_roll(false);
    unlink_shared_memory();
  }
  MpiWorld(const MpiWorld&) = delete;
  MpiWorld& operator=(const MpiWorld&) = delete;
  ~MpiWorld() override { MPI_Finalize(); }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void sum(std::span<float> values) override { sum_as(MPI_FLOAT, values); }
  void sum(std::span<double> values) override { sum_as(MPI_DOUBLE, values); }

  std::vector<std::string> gather_all(const std::string& bytes) override {
    meet();
    return gather(bytes);
  }

  std::vector<std::string> leave(const std::string& note) override {
    call_roll(true);
    return gather(note);
  }

 private:
  /// Waits for all ranks, and learns whether any is leaving. After that there are no more roll calls.
  void call_roll(bool leaving) {
    if (someone_left_) return;
    int anyone = leaving ? 1 : 0;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, &anyone, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
    wait_for_peers(request);
    someone_left_ = anyone != 0;
  }

  void meet() {
    call_roll(false);
    if (someone_left_) throw PeerLeft();
  }

  /// MPI picks its algorithm, and so the order of the additions, from the size of the piece and of the job alone.
  template <typename T>
  void sum_as(MPI_Datatype type, std::span<T> values) {
    meet();
    while (!values.empty()) {
      const size_t count = std::min(values.size(), kPieceBytes / sizeof(T));
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(count), type, MPI_SUM, MPI_COMM_WORLD, &request);
      wait_for_transfer(request);
      values = values.subspan(count);
    }
  }

  std::vector<std::string> gather(const std::string& bytes) const {
    const uint64_t own_length = bytes.size();
    std::vector<uint64_t> lengths(size_);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallgather(&own_length, 1, MPI_UINT64_T, lengths.data(), 1, MPI_UINT64_T, MPI_COMM_WORLD, &request);
    wait_for_transfer(request);

    // In each round, every rank gives the next part of its bytes, padded to the longest.
    std::vector<std::string> all(size_);
    const uint64_t longest = std::ranges::max(lengths);
    const uint64_t most = std::max<uint64_t>(1024, kPieceBytes / size_);
    for (uint64_t done = 0; done < longest; done += most) {
      const uint64_t width = std::min(most, longest - done);
      const auto part_length = [&](int rank) { return std::min(width, lengths[rank] - all[rank].size()); };
      std::string round(width * size_, '\0');
      bytes.copy(&round[width * rank_], part_length(rank_), all[rank_].size());
      MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, round.data(), static_cast<int>(width), MPI_BYTE,
                     MPI_COMM_WORLD, &request);
      wait_for_transfer(request);
      for (int rank = 0; rank < size_; ++rank) all[rank].append(round, width * rank, part_length(rank));
    }
    return all;
  }

  int rank_ = 0;
  int size_ = 1;
  bool someone_left_ = false;
};

}  // namespace
}  // namespace convoy

extern "C" convoy::World* convoy_join_mpi(const convoy::WorldOptions& /*options*/) { return new convoy::MpiWorld(); }
