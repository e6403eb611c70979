#pragma once

#include <memory>
#include <string>

#include "storage/remote/store.h"

namespace convoy::remote {

/// A bucket of S3, or of a server that speaks its protocol.
std::unique_ptr<Store> open_s3(const std::string& bucket);

}  // namespace convoy::remote
