#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <thread>

#include "storage/folder_lock.h"
#include "storage/remote/store.h"

namespace convoy {

/// Keeps a second job out of a remote folder, where there are no locks.
///
/// The folder is held by whoever has the highest number among the files in its .convoy-lease/, each of which only one
/// job can create. The holder rewrites that file every few seconds. A newcomer takes the next number if it sees no
/// change for a whole term, so no clocks are compared. It does so at once if the holder has finished, was a process of
/// this host that is gone, or was an earlier attempt of the same job.
class Lease {
 public:
  /// For before the folder is read. Creates nothing. Throws an InputError if another job has the folder.
  Lease(std::filesystem::path folder, Claimant self);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  /// For before the folder is written. Throws an InputError if another job has come since.
  void claim();
  /// Asks the server. Throws a RunError if another job has taken the folder from this one.
  void expect_held() const;

 private:
  struct Newest {
    int64_t number = 0;  ///< 0 if there is none.
    remote::Status status;

    bool operator==(const Newest&) const = default;
  };

  std::filesystem::path file(int64_t number) const;
  Newest look() const;
  void wait_out(const Newest& held);
  std::string write(int64_t renewal, remote::IfExists if_exists) const;
  void renew(const std::stop_token& stop) const;
  [[noreturn]] void refuse(const std::string& host) const;

  std::filesystem::path folder_;
  Claimant self_;
  std::chrono::duration<double> term_;
  int64_t number_ = 0;            ///< That it has, or will claim.
  std::optional<Newest> silent_;  ///< The lease that it has waited out, whose holder may yet wake.
  std::jthread renewer_;
};

}  // namespace convoy
