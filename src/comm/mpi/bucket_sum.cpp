#include "comm/mpi/bucket_sum.h"

#include "comm/protocol/packing.h"
#include "core/range.h"

namespace convoy::mpi {

std::span<float> BucketSum::share(int owner) const {
  const Range range = share_of(std::ssize(stretches_.back()), owner, group().owners);
  return stretches_.back().subspan(range.begin, range.size());
}

std::span<uint16_t> BucketSum::slot(std::vector<uint16_t>& box, int member, int owner) const {
  const size_t stride = packed_words(compression(), share(0).size());
  if (box.size() < stride * group().members.size()) box.resize(stride * group().members.size());
  return std::span(box).subspan(stride * member, packed_words(compression(), share(owner).size()));
}

template <typename Body>
void BucketSum::for_others(int count, const Body& body) const {
  for (int i = 1; i <= count; ++i) {
    const int member = (group().own + i) % count;
    if (member != group().own) body(member, group().members[member]);
  }
}

void BucketSum::start(std::span<float> values, Compression compression, int tag) {
  compression_ = compression;
  tag_ = tag;
  scatter(values);
}

bool BucketSum::advance() {
  if (!is_busy() || !requests_.test()) return false;
  if (phase_ == Phase::scattering) {
    if (group().is_owner()) add_shares();
    stretches_.size() < groups_.size() ? scatter(share(group().own)) : gather();
  } else {
    take_totals();
    stretches_.pop_back();
    phase_ = Phase::idle;
    if (!stretches_.empty()) gather();
  }
  return true;
}

void BucketSum::scatter(std::span<float> stretch) {
  phase_ = Phase::scattering;
  stretches_.push_back(stretch);
  if (group().is_owner()) {
    for_others(static_cast<int>(group().members.size()),
               [&](int member, int rank) { requests_.receive(slot(inbox_, member, group().own), rank, tag_); });
  }
  for_others(group().owners, [&](int owner, int rank) {
    if (compression() == Compression::none) return requests_.send(share(owner), rank, tag_);
    const std::span<uint16_t> packed = slot(outbox_, owner, owner);
    pack(compression(), share(owner), packed.data());
    requests_.send(packed, rank, tag_);
  });
}

void BucketSum::add_shares() {
  for_others(static_cast<int>(group().members.size()), [&](int member, int /*rank*/) {
    add_packed(compression(), slot(inbox_, member, group().own).data(), share(group().own));
  });
}

void BucketSum::gather() {
  phase_ = Phase::gathering;
  for_others(group().owners, [&](int owner, int rank) {
    if (compression() == Compression::none) return requests_.receive(share(owner), rank, tag_);
    requests_.receive(slot(inbox_, owner, owner), rank, tag_);
  });
  if (!group().is_owner()) return;

  const std::span<float> total = share(group().own);
  std::span<const std::byte> message = std::as_bytes(total);
  if (compression() != Compression::none) {
    const std::span<uint16_t> packed = slot(outbox_, group().own, group().own);
    pack(compression(), total, packed.data());
    unpack(compression(), packed.data(), total);  // The owner must have the same bits as the others.
    message = std::as_bytes(packed);
  }
  for_others(static_cast<int>(group().members.size()),
             [&](int /*member*/, int rank) { requests_.send(message, rank, tag_); });
}

void BucketSum::take_totals() {
  if (compression() == Compression::none) return;
  for_others(group().owners,
             [&](int owner, int /*rank*/) { unpack(compression(), slot(inbox_, owner, owner).data(), share(owner)); });
}

}  // namespace convoy::mpi
