#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "record/trace.h"
#include "train/request.h"

namespace convoy {

/// One rank's back end, with an account of its variables, its memory and its time. It must outlive its plans.
class Engine {
 public:
  explicit Engine(const Context& context);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  /// Throws an InputError if a variable has another shape in an earlier graph, or if memory would not suffice.
  std::unique_ptr<Plan> compile(const Graph& graph);
  /// Counts memory that is held beside the back end's. Throws an InputError with the figures if that is too much.
  void reserve(int64_t bytes);
  /// What was compiled and reserved so far will take.
  int64_t memory_bytes() const { return memory_bytes_; }

  /// Of all graphs so far, by name.
  const std::map<std::string, Variable>& variables() const { return variables_; }
  std::vector<Variable> variables(std::initializer_list<Variable::Role> roles) const;

  Backend& backend() { return *backend_; }
  Trace& trace() { return trace_; }
  Collective& ranks() { return context_.ranks; }
  /// The same ranks, for calls whose time is that of waiting for the slowest.
  Collective& peers() { return *peers_; }
  const Context& context() const { return context_; }

 private:
  static constexpr int64_t kProgramBytes = int64_t{64} << 20;  ///< For the code and the libraries.

  const Context& context_;
  Trace trace_;
  std::unique_ptr<Collective> peers_;
  std::unique_ptr<Backend> backend_;
  std::map<std::string, Variable> variables_;
  int64_t memory_bytes_ = kProgramBytes;
  int64_t workspace_bytes_ = 0;  ///< Part of those. Plans run one at a time, so they share the largest.
};

constexpr int64_t float_bytes(int64_t elements) { return elements * static_cast<int64_t>(sizeof(float)); }

/// Variables do not count.
int64_t largest_value_bytes(const Graph& graph);

}  // namespace convoy
