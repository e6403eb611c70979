#pragma once

#include <span>
#include <string>
#include <vector>

namespace convoy {

/// The ranks of one job. Every rank makes the same calls in the same order, from one thread.
class Collective {
 public:
  virtual ~Collective() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Replaces each value by its sum over the ranks. Every rank gets the same bits, and so does every run.
  virtual void sum(std::span<float> values) = 0;
  virtual void sum(std::span<double> values) = 0;

  /// Every rank's `bytes`, in the order of the ranks.
  virtual std::vector<std::string> gather_all(const std::string& bytes) = 0;
};

/// A job of one rank.
class Solo final : public Collective {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  void sum(std::span<float> /*values*/) override {}
  void sum(std::span<double> /*values*/) override {}
  std::vector<std::string> gather_all(const std::string& bytes) override { return {bytes}; }
};

}  // namespace convoy
