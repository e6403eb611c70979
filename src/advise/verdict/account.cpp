#include "advise/verdict/account.h"

#include <algorithm>
#include <array>
#include <functional>
#include <string_view>

#include "advise/figures.h"
#include "core/names.h"

namespace convoy {
namespace {

constexpr double kWorthTelling = 0.05;
/// Where Spark's own pages turn red. A heap that needs this much collecting evicts and spills too.
constexpr double kCollectorBar = 0.1;

struct Wording {
  Bottleneck kind;
  std::string_view title;
  std::string_view predicate;
  std::string_view remedy;
  double bar = kBar;
};

const Wording& wording_of(Cause cause) {
  using enum Bottleneck;
  static constexpr auto kWordings = std::to_array<Wording>({
      {compute, "Compute-bound", "is computing", "Only more or faster processors, or less work, would help much."},
      {compute, "Test-bound", "goes to tests", "Test less often, or on fewer samples."},
      {compute, "CPU-quota-bound", "is lost to a CPU quota",
       "Raise the CPU limit of the container or job, or use no more threads than it has cores."},
      {compute, "Short of processors", "is lost to other work on the same cores",
       "Give the job cores of its own, and no more threads than cores."},
      {input, "Input-bound", "goes to decoding and augmenting samples",
       "Store the samples near the size that the net takes, or give the job more cores."},
      {input, "Input-bound", "is spent waiting for copies to the GPU",
       "Give each rank cores beside its GPU, and see that the GPU has all its PCIe lanes."},
      {storage, "Storage-bound", "is spent waiting for storage",
       "Put the data on a faster or a local disk, and pack small files into large ones."},
      {storage, "Checkpoint-bound", "is spent standing still for checkpoints",
       "Save less often, or give --out a faster disk."},
      {memory, "Memory-bound", "is lost to reclaiming memory and reading evicted pages again",
       "Give the job more memory, or make it need less."},
      {memory, "Memory-bound", "goes to the JVM's garbage collector",
       "Give the JVM a larger heap: --executor-memory, --driver-memory or -Xmx.", kCollectorBar},
      {memory, "Memory-bound", "goes to spilling, by an estimate",
       "Give each task more memory, or use more partitions."},
      {memory, "Out of memory", "", "Give the job more memory, or make it need less."},
      {network, "Network-bound", "is spent waiting for the network", "Use a faster link, or send less."},
      {network, "Exchange-bound", "goes to sums among the ranks of one host",
       "Use fewer ranks with more threads each, or a larger batch.", kHighBar},
      {straggler, "Straggler", "is spent waiting for", "Mend that host, or leave it out."},
      {straggler, "Uneven ranks", "is spent waiting for whichever rank is slowest in that step",
       "Give each rank cores of its own. A larger batch evens the steps out.", kHighBar},
      {straggler, "Skewed", "is spent waiting for the slowest tasks of stages", ""},
      {idle, "Stopped", "passes with the process stopped or frozen",
       "Find what suspends it: a signal, a debugger, a scheduler or a paused container."},
      {idle, "Idle", "passes with no processor, link or disk at work for the job",
       "It sleeps, or waits for a lock or for something that was not recorded.", kHighBar},
      {unknown, "Cannot tell", "is lost in stalls that nothing in the record explains",
       "Look at the hosts' logs for those moments."},
      {unknown, "Cannot tell", "is spent waiting for something that was not recorded", "", kHighBar},
      {unknown, "Cannot tell: the record is too short", "", "Record a longer run."},
  });
  static_assert(kWordings.size() == Ledger::kCauses);
  return kWordings.at(static_cast<size_t>(cause));
}

Finding finding_of(Cause cause, Account& account) {
  const Wording& wording = wording_of(cause);
  Account::Notes& notes = account.notes[cause];
  Finding finding{.kind = wording.kind,
                  .cause = name_of(cause),
                  .share = account.ledger.share(cause),
                  .summary = std::string(wording.title),
                  .evidence = notes.evidence,
                  .remedy = remedy_of(cause, account),
                  .gain = notes.gain};
  if (!wording.predicate.empty())
    finding.summary += fmt::format(": {} of {} {}", percent(finding.share), account.whole, wording.predicate);
  finding.summary += notes.culprit.empty() ? "." : fmt::format(" {}.", notes.culprit);

  const bool has_ceiling = cause != Cause::compute && wording.kind != Bottleneck::unknown && finding.share > 0;
  if (finding.gain) {
    finding.remedy = fmt::format("{} {}", describe(*finding.gain), finding.remedy);
  } else if (has_ceiling && finding.share < 0.95) {
    finding.remedy += fmt::format(" Without this loss it would be about {:.2f}× as fast.", 1 / (1 - finding.share));
  }
  return finding;
}

/// The largest loss that reaches its bar; or else whatever is largest, which is mostly compute.
Cause choose_verdict(Account& account, const std::vector<Cause>& by_share) {
  const auto decides = [&](Cause cause) {
    return cause != Cause::compute &&
           account.ledger.share(cause) >= account.notes[cause].bar.value_or(wording_of(cause).bar);
  };
  const auto found = std::ranges::find_if(by_share, decides);
  return found != by_share.end() ? *found : by_share.front();
}

}  // namespace

std::string_view predicate_of(Cause cause) { return wording_of(cause).predicate; }

std::string remedy_of(Cause cause, const Account& account) {
  const auto notes = account.notes.find(cause);
  const bool has_own = notes != account.notes.end() && !notes->second.remedy.empty();
  return has_own ? notes->second.remedy : std::string(wording_of(cause).remedy);
}

Diagnosis conclude(Account account) {
  std::vector<Cause> causes(Ledger::kCauses);
  for (size_t i = 0; i < causes.size(); ++i) causes[i] = static_cast<Cause>(i);
  std::ranges::stable_sort(causes, std::greater(), [&](Cause cause) { return account.ledger[cause]; });
  const Cause verdict = account.overruling.value_or(choose_verdict(account, causes));

  Diagnosis diagnosis{.bottleneck = wording_of(verdict).kind,
                      .findings = {finding_of(verdict, account)},
                      .straggler = account.straggler,
                      .caveats = account.caveats};
  std::ranges::copy(account.general, std::back_inserter(diagnosis.findings.front().evidence));
  for (const Cause cause : causes) {
    if (cause == verdict || cause == Cause::compute || account.ledger.share(cause) < kWorthTelling) continue;
    Finding lesser = finding_of(cause, account);
    lesser.summary = "Also" + lesser.summary.substr(lesser.summary.find(':'));
    diagnosis.findings.push_back(std::move(lesser));
  }
  return diagnosis;
}

}  // namespace convoy
