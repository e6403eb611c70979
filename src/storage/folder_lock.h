#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>
#include <thread>

#include "storage/descriptor.h"

namespace convoy {

class Lease;

/// Who wants a folder.
struct Claimant {
  std::string host;
  std::string job;  ///< The same for all attempts of a job. Empty if nobody restarts it.
  int attempt = 0;
};

/// Keeps a second job out of a folder. The holder has an advisory lock on a file in it, which ends with the process.
/// Since file systems may have no locks, or only within a host, it also writes its name there and keeps touching the
/// file. Who finds the folder held
///
/// - by an earlier attempt of its own job, takes it at once: that one may be frozen or cut off;
/// - by a job that goes on touching the file, is refused after a fifth of `patience`, in which that one may end;
/// - by a silent job, waits for `patience`, and then takes the folder unless the advisory lock still stands.
///
/// A remote folder is held by a Lease instead.
class FolderLock {
 public:
  static constexpr std::chrono::milliseconds kPatience = std::chrono::seconds(10);

  /// For before the folder is read. Adds no file. Throws an InputError if another job has the folder.
  FolderLock(std::filesystem::path folder, Claimant claimant, std::chrono::milliseconds patience = kPatience);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  /// Leaves the file empty.
  ~FolderLock();

  /// For before the folder, which must exist by now, is written. Throws an InputError if another job has come since.
  void claim();

  /// Whether the last holder may be alive yet, with files open.
  bool was_seized() const { return was_seized_; }

  /// For before each write, from any thread. Throws a RunError if the folder was taken while this process was silent.
  void expect_held() const;

 private:
  void await_turn();
  void hold(Descriptor file);
  bool is_taken() const;

  std::filesystem::path folder_;
  std::filesystem::path path_;
  Claimant claimant_;
  std::chrono::milliseconds patience_;
  bool was_seized_ = false;
  Descriptor file_;
  std::string signature_;  ///< What this holder wrote.
  std::jthread pulse_;
  std::unique_ptr<Lease> lease_;
};

}  // namespace convoy
