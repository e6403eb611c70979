#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "advise/plan/cluster.h"
#include "core/error.h"
#include "core/gradient_profile.h"
#include "graph/graph.h"
#include "record/record.h"

namespace convoy::plan {

/// How a job's software moves gradients and batches, and what that costs it.
struct Stack {
  Algorithm algorithm = Algorithm::fastest;
  Compression compression = Compression::none;
  bool overlaps = true;     ///< Whether buckets leave during the backward pass.
  bool prefetches = false;  ///< Whether a batch is copied to the device during the step before.
  /// Without it, each gradient travels by itself, or in Convoy's own buckets.
  std::optional<double> bucket_megabytes;
  bool is_convoy = false;

  double jitter = 0;  ///< The deviation of a rank's computing time, as a share of it.
  /// The seconds of computing that a device loses for each byte that it sends within its node, and for each that its
  /// node sends to others.
  double local_cost = 0;
  double network_cost = 0;
  /// Whether the second is TCP's, which the node's ranks divide, rather than the device's own.
  bool sends_by_cpu = false;
  double fixed_samples = 0;  ///< A step takes as long as its batch and so many more samples would at full speed.
  double doubt = 1;          ///< Jitter and costs may be so many times as large, or as small.
};

/// PyTorch, TensorFlow or MXNet with NCCL, as fitted to published tables: see docs/planning.md.
Stack typical_gpu_stack();
/// A job that computes on so many cores a rank, and sends by TCP.
Stack cpu_stack(double cores);

/// One rank's step.
struct Workload {
  std::string name;
  double batch = 0;          ///< Zero if it is not known.
  int64_t accumulation = 1;  ///< The parts in which the batch is computed.
  double compute = 0;        ///< The seconds of the forward and backward passes, with any copy that they wait for.
  double update = 0;         ///< Those of the optimizer, if they are known apart.
  double loading = 0;        ///< Those in which the loader makes a batch, beside the step.
  std::vector<GradientProfile> gradients;  ///< Each is `ready` at a share of `compute`.
  double input_bytes = 0;                  ///< Of a sample, as it is copied to the device.
  double stored_bytes = 0;                 ///< Of a sample, as it is read.
  double epoch_samples = 0;
  bool is_whole_node = false;  ///< Whether it stands for all of a node's devices.
  Stack stack;

  double gradient_bytes() const;
};

/// A step of which only the time is known. Its gradients become ready as the net's arithmetic has it.
Workload workload_of_net(const Graph& net, int64_t batch, double seconds, int bytes_per_input);
/// Likewise, of a convolutional net that is known only by its size.
Workload workload_of_size(double gradient_bytes, int64_t batch, double seconds);

/// Of `train` or `bench`. These two throw an InputError that says what the record lacks.
Workload workload_of_run(const Record& record);
/// Of another program, from its traffic. The size of its gradients, if known, helps to find its steps.
Workload workload_of_watched(const Record& record, std::optional<double> gradient_bytes);

/// The hosts of a record, as far as it tells of them.
Cluster cluster_of(const Record& record);

Workload with_batch(Workload workload, double batch);
Workload with_gradient_bytes(Workload workload, double bytes);
Workload with_changes(Workload workload, const StackChanges& changes);
Workload on_faster_devices(Workload workload, double speedup);

}  // namespace convoy::plan
