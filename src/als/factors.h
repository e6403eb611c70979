#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backend/cpu/pages.h"
#include "core/random.h"
#include "core/tensor.h"

namespace convoy::als {

/// A vector for each user, or for each item. Rows are whole cache lines, padded with zeros. Every rank has all of them.
class Factors {
 public:
  Factors() = default;
  /// Zeros.
  Factors(int64_t rows, int64_t width) : rows_(rows), width_(width), memory_(rows * pitch()) {}
  explicit Factors(const Tensor& matrix);

  int64_t rows() const { return rows_; }
  int64_t width() const { return width_; }
  int64_t pitch() const { return round_up(width_, cpu::kLineFloats); }
  std::span<float> padded() const { return memory_.floats(); }
  // NOLINTNEXTLINE(readability-make-member-function-const): it gives the right to write.
  float* operator[](int64_t row) { return padded().data() + row * pitch(); }
  const float* operator[](int64_t row) const { return padded().data() + row * pitch(); }

  /// Gives each row a random direction and a length of one.
  void randomize(const Random& random);
  /// A padded row.
  std::vector<float> mean() const;
  Tensor to_tensor() const;

 private:
  int64_t rows_ = 0;
  int64_t width_ = 0;
  cpu::Pages memory_;
};

/// Of two padded rows.
float dot(const float* a, const float* b, int64_t pitch);

}  // namespace convoy::als
