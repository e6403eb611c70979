// Lets Arrow read through an InputFile, and so from remote storage and the host's cache.

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>

#include <algorithm>
#include <exception>

#include "data/arrow/library/library.h"

namespace convoy {
namespace {

constexpr int64_t kMaxReadBytes = int64_t{4} << 30;

/// Carries an exception through Arrow, so that a lost server is not taken for a damaged file.
struct Thrown final : arrow::StatusDetail {
  const char* type_id() const override { return "convoy"; }
  std::string ToString() const override { return {}; }

  std::exception_ptr error = std::current_exception();
};

class Input final : public arrow::io::RandomAccessFile {
 public:
  explicit Input(InputFile file) : file_(std::move(file)) {}

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<int64_t> GetSize() override { return file_.size(); }
  arrow::Result<int64_t> Tell() const override { return position_; }

  arrow::Status Seek(int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }

  /// The base class makes ReadAt() of this and Seek().
  arrow::Result<int64_t> Read(int64_t count, void* bytes) override try {
    count = available(count);
    if (count > 0) file_.read(position_, {static_cast<char*>(bytes), static_cast<size_t>(count)});
    position_ += count;
    return count;
  } catch (const std::exception& error) {
    return arrow::Status(arrow::StatusCode::IOError, error.what(), std::make_shared<Thrown>());
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t count) override {
    if (available(count) > kMaxReadBytes) return arrow::Status::Invalid("a batch is beyond the limit of 4 GiB");
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer,
                          arrow::AllocateBuffer(available(count), arrow::system_memory_pool()));
    ARROW_RETURN_NOT_OK(Read(buffer->size(), buffer->mutable_data()));
    return buffer;
  }

 private:
  int64_t available(int64_t count) const {
    return position_ < 0 ? 0 : std::max<int64_t>(0, std::min(count, file_.size() - position_));
  }

  InputFile file_;
  int64_t position_ = 0;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> open_input(InputFile file) {
  return std::make_shared<Input>(std::move(file));
}

void rethrow_from_input(const arrow::Status& status) {
  if (const auto* thrown = dynamic_cast<const Thrown*>(status.detail().get())) std::rethrow_exception(thrown->error);
}

}  // namespace convoy
