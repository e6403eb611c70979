#include "advise/plan/planner.h"

#include "advise/figures.h"
#include "advise/subject.h"
#include "storage/uri.h"
#include "train/benchmark.h"
#include "train/problem.h"

namespace convoy::plan {
namespace {

/// Without a record. Its step is zero if the flags do not give it.
std::optional<Workload> stated_workload(const PlanRequest& request, const Request& job, const Notify& notify) {
  const double seconds = request.step_ms.value_or(0) / 1000;
  const double gradient_bytes = request.gradient_mb.value_or(0) * (1 << 20);
  if (job.net.empty() && job.model.empty()) {
    if (!request.gradient_mb) return std::nullopt;
    return workload_of_size(gradient_bytes, job.batch.value_or(0), seconds);
  }
  const Net net = read_problem(job, notify, notify).training_net();
  const int64_t batch = job.batch.value_or(1);
  const bool is_half = request.precision == Precision::fp16 || request.precision == Precision::bf16;
  Workload workload = workload_of_net(benchmark_graph(job, net, batch, notify), batch, seconds, is_half ? 2 : 4);
  workload.name = net.name;
  if (!request.gradient_mb) return workload;
  return with_gradient_bytes(std::move(workload), gradient_bytes);
}

Workload recorded_workload(const Record& record, const std::optional<Workload>& stated, const PlanRequest& request,
                           const Request& job) {
  Workload workload;
  if (record.workers == 0) {
    workload = workload_of_watched(record, stated ? std::optional(stated->gradient_bytes()) : std::nullopt);
    workload.batch = static_cast<double>(job.batch.value_or(0));
  } else {
    if (!job.net.empty() || !job.model.empty())
      throw InputError("it is a run of Convoy's, which knows its net; leave that out");
    workload = workload_of_run(record);
    if (job.batch) workload = with_batch(workload, static_cast<double>(*job.batch * workload.accumulation));
    if (stated) workload = with_gradient_bytes(std::move(workload), stated->gradient_bytes());
  }
  if (!request.step_ms) return workload;
  return on_faster_devices(workload, (workload.compute + workload.update) / (*request.step_ms / 1000));
}

std::vector<Cluster> clusters_of(const PlanRequest& request, const Request& job, const Cluster& recorded) {
  if (request.clusters.size() > 2) throw InputError("give one --cluster, or two to compare");
  std::vector<Cluster> clusters;
  clusters.reserve(2);
  for (const std::string& file : request.clusters) clusters.push_back(read_cluster(path_of(file)));
  if (clusters.empty()) {
    clusters.push_back(recorded);
    if (request.link_gbps) clusters[0].nodes = std::max(2.0, recorded.nodes);
  }
  for (Cluster& cluster : clusters) {
    if (request.nodes) cluster.nodes = *request.nodes;
    if (request.devices_per_node) cluster.devices = *request.devices_per_node;
    if (request.link_gbps) cluster.port_rate = *request.link_gbps * kGigabit / cluster.ports;
    if (request.local_gbps) cluster.local_rate = *request.local_gbps * kGigabit;
    if (request.link_gbps) std::erase(cluster.assumed, "network.gbps");
    if (request.local_gbps) std::erase(cluster.assumed, "node.local_gbps");
    if (request.bucket_mb) cluster.software.bucket_megabytes = request.bucket_mb;
    if (job.compression) cluster.software.compression = job.compression;
  }
  return clusters;
}

/// The record's times are taken as they are, with whatever held that host back.
void note_what_misleads(const Subject& subject, const Notify& notify) {
  constexpr double kLargeLoss = 0.2;
  for (const std::string& note : subject.record.notes) notify(note);
  for (const Finding& finding : subject.diagnosis.findings) {
    const bool is_of_host = finding.cause == "quota" || finding.cause == "contention" || finding.cause == "paging";
    if (is_of_host && finding.share >= kLargeLoss)
      notify("the plan gives every node this loss of the recorded run. " + finding.summary);
  }
}

void note_what_counts_for_nothing(const Workload& workload, const Cluster& cluster, const Notify& notify) {
  if (workload.is_whole_node && cluster.devices > 1)
    notify("a watched host counts as one device, so each node is taken to be like it");
  const bool has_storage = cluster.storage_rate > 0 || cluster.storage_link_rate > 0;
  if (has_storage && workload.stored_bytes == 0) notify("the rate of the storage counts only with --sample-kb");
  if (!has_storage && workload.stored_bytes > 0)
    notify("storage is taken to keep up, unless a cluster file describes it");
}

}  // namespace

PlanResult run_planner(const PlanRequest& request, const Request& job, const Notify& notify) {
  std::optional<Workload> workload = stated_workload(request, job, notify);
  std::optional<Subject> subject;
  if (!request.record.empty()) {
    subject = read_subject(request.record, "", notify);
    workload = in_context(request.record, [&] { return recorded_workload(subject->record, workload, request, job); });
    note_what_misleads(*subject, notify);
  } else if (!workload || !request.step_ms) {
    throw InputError("give the folder of a run or of `convoy watch`; or --step-ms, with --net or --gradient-mb");
  }
  const bool needs_batch = job.global_batch || request.samples || request.sample_kb;
  if (!job.batch && (subject ? needs_batch && workload->batch == 0 : needs_batch || workload->batch > 0))
    throw InputError("give --batch, the samples of the step that was timed");
  if (request.samples) workload->epoch_samples = static_cast<double>(*request.samples);
  if (request.sample_kb) workload->stored_bytes = *request.sample_kb * 1024;

  const std::vector<Cluster> clusters = clusters_of(request, job, subject ? cluster_of(subject->record) : Cluster());
  for (const Cluster& cluster : clusters) note_what_counts_for_nothing(*workload, cluster, notify);
  std::optional<int64_t> global_batch = job.global_batch;
  if (global_batch) *global_batch *= workload->accumulation;
  return {make_plan(*std::move(workload), clusters, global_batch),
          subject ? std::optional(subject->folder) : std::nullopt};
}

}  // namespace convoy::plan
