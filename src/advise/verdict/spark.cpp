#include <algorithm>
#include <string>

#include "advise/figures.h"
#include "advise/verdict/accounts.h"
#include "core/plural.h"

namespace convoy {
namespace {

using enum Cause;

double as_double(int64_t count) { return static_cast<double>(count); }

std::string title_of(const SparkStage& stage) { return fmt::format("stage {} ({:?})", stage.id, stage.name); }

/// The stage's seconds, divided as its tasks' are.
Ledger divide_stage(const SparkStage& stage, double seconds) {
  const SparkWork& work = stage.work;
  Ledger ledger;
  ledger[compute] = seconds;
  if (work.seconds <= 0 || seconds <= 0) return ledger;
  const double tail = seconds * stage.tail / std::max(stage.tail, stage.end - stage.start);
  const double scale = seconds / work.seconds;
  const double off_cpu = work.run - work.cpu - work.gc - work.fetch_wait - work.shuffle_write;
  ledger.move({compute}, collector, scale * work.gc);
  ledger.move({compute}, work.shuffle_remote_bytes > 0 ? link : read, scale * work.fetch_wait);
  ledger.move({compute}, read, scale * work.shuffle_write);
  ledger.move({compute}, unseen, scale * off_cpu);

  // Spark does not time a spill. It writes and reads its bytes once each, as the stage does with its others.
  const double spilled = 2 * as_double(work.spilled_bytes);
  const double others = as_double(work.input_bytes + work.shuffle_read_bytes + work.shuffle_write_bytes);
  if (spilled > 0)
    ledger.move({compute, unseen}, spill, (ledger[compute] + ledger[unseen]) * spilled / (spilled + others));
  ledger.move({compute, unseen}, skew, tail);
  return ledger;
}

/// Stages that run side by side share the time equally. Between stages, the executors wait for the driver.
Ledger divide(const SparkLog& log) {
  double covered = 0;
  double summed = 0;
  double end = log.stages.front().start;
  for (const SparkStage& stage : log.stages) {
    covered += std::max(0.0, stage.end - std::max(end, stage.start));
    summed += stage.end - stage.start;
    end = std::max(end, stage.end);
  }
  Ledger ledger;
  for (const SparkStage& stage : log.stages)
    ledger += divide_stage(stage, (stage.end - stage.start) * covered / summed);
  ledger[waiting] = std::max(0.0, end - log.stages.front().start - covered);
  return ledger;
}

template <typename Measure>
const SparkStage& worst_by(const SparkLog& log, const Measure& measure) {
  return *std::ranges::max_element(log.stages, {}, measure);
}

void note_memory(const SparkLog& log, const SparkWork& total, Account& account) {
  const std::string whose = log.is_local ? "driver" : "executor";
  const auto setting = log.settings.find(fmt::format("spark.{}.memory", whose));
  const std::string remedy = fmt::format("Raise --{}-memory from {}, or run fewer tasks at once in each heap.", whose,
                                         setting != log.settings.end() ? setting->second : "its default of 1g");
  for (const Cause cause : {collector, spill, out_of_memory}) account.notes[cause].remedy = remedy;
  account.notes[spill].remedy += " More partitions make each task smaller.";

  const SparkStage& collected = worst_by(log, [](const SparkStage& stage) { return stage.work.gc; });
  account.note(collector, "Collections stop the tasks for {} of their {}, most of all in {}.", duration(total.gc),
               duration(total.seconds), title_of(collected));
  if (total.spilled_bytes > 0) {
    const SparkStage& spilled = worst_by(log, [](const SparkStage& stage) { return stage.work.spilled_bytes; });
    account.general.push_back(fmt::format("Tasks spill {} to disk, most of all in {}.",
                                          byte_size(as_double(total.spilled_bytes)), title_of(spilled)));
  }
  if (total.out_of_memory + log.executors_killed_for_memory > 0) {
    account.overruling = out_of_memory;
    account.note(out_of_memory, "{} tasks ran out of heap, and {} executors were lost for their memory.",
                 total.out_of_memory, log.executors_killed_for_memory);
  }
}

void note_skew(const SparkLog& log, Account& account) {
  const SparkStage& stage = worst_by(log, &SparkStage::tail);
  account.note(skew, "In {} the slowest task takes {} on {} and reads {}; the median takes {} and reads {}.",
               title_of(stage), duration(stage.slowest.seconds), stage.slowest.host,
               byte_size(as_double(stage.slowest.bytes)), duration(stage.median.seconds),
               byte_size(as_double(stage.median.bytes)));
  account.notes[skew].remedy = stage.slowest.bytes > 2 * stage.median.bytes
                                   ? "The partitions are uneven: repartition, or salt the commonest keys."
                                   : "The task is no larger than others: look at its host, or set spark.speculation.";
}

}  // namespace

Account account_for_spark(const SparkLog& log) {
  Account account{.whole = "the stages' time"};
  const SparkWork total = log.total();
  if (!log.is_complete) account.caveats.emplace_back("Spark's log has no end: the application runs, or was killed.");
  if (total.seconds <= 0 || !std::ranges::any_of(log.stages, [](const SparkStage& s) { return s.end > s.start; })) {
    account.overruling = too_short;
    account.note(too_short, "No task has ended in Spark's log.");
    return account;
  }

  account.ledger = divide(log);
  const SparkStage& longest = worst_by(log, [](const SparkStage& stage) { return stage.end - stage.start; });
  account.general.push_back(fmt::format("Spark ran {} in {} on {}, and shuffled {}; {} took {}.",
                                        count_of(total.tasks, "task"), count_of(std::ssize(log.stages), "stage"),
                                        count_of(log.cores, "core"), byte_size(as_double(total.shuffle_write_bytes)),
                                        title_of(longest), duration(longest.end - longest.start)));
  if (total.failed > 0) account.general.push_back(fmt::format("{} of the tasks failed.", total.failed));
  note_memory(log, total, account);
  note_skew(log, account);
  account.note(link, "Tasks wait {} for {} of shuffle from other executors.", duration(total.fetch_wait),
               byte_size(as_double(total.shuffle_remote_bytes)));
  account.note(read, "Tasks take {} to write their shuffle files.", duration(total.shuffle_write));
  account.notes[read].remedy = "Put spark.local.dir on faster disks, or on more of them.";
  account.note(waiting, "No stage runs for {}.", duration(account.ledger[waiting]));
  account.notes[waiting].remedy = "The executors wait for the driver: look at what it does between jobs.";
  account.note(unseen, "The tasks' threads are off the processors, waiting for input, for Python or for a core.");
  account.notes[unseen].remedy = "Run `convoy watch --duration` on an executor's host.";
  return account;
}

}  // namespace convoy
