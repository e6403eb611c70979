#include "data/row_hasher.h"

namespace convoy {

RowHasher::RowHasher(const Source& source) : source_(source) {
  for (const Source::Column& column : source.columns()) buffers_.emplace_back(column.shape.elements());
  values_.assign(buffers_.begin(), buffers_.end());
}

void RowHasher::add(int64_t row, Checksum& sum) {
  try {
    source_.read(row, values_, scratch_);
    for (size_t i = 0; i < values_.size(); ++i) {
      sum.add_field(source_.columns()[i].holds_images ? source_.read_image(row, i, scratch_) : bytes_of(values_[i]));
    }
  } catch (const InputError&) {
    sum.add_field("unreadable");
  }
}

}  // namespace convoy
