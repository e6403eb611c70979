#include "data/arrow/module.h"

#include <dlfcn.h>

#include "core/environment.h"
#include "core/error.h"

namespace convoy {
namespace {

const ArrowModule* load() {
  const auto path = environment::installed_file("lib/libconvoy_arrow.so");
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);  // Never closed.
  void* entry = library != nullptr ? dlsym(library, "convoy_arrow_module") : nullptr;
  if (entry == nullptr) throw RunError("cannot load Arrow: {}", dlerror());
  return reinterpret_cast<decltype(&convoy_arrow_module)>(entry)();
}

}  // namespace

std::optional<TableFormat> table_format_of(const InputFile& file) {
  const std::string head = file.head(8);
  if (head.starts_with("PAR1")) return TableFormat::parquet;
  if (head.starts_with("ARROW1")) return TableFormat::ipc_file;
  if (head.starts_with("\xff\xff\xff\xff")) return TableFormat::ipc_stream;
  return std::nullopt;
}

const ArrowModule& arrow_module() {
  static const ArrowModule* const module = load();
  return *module;
}

std::unique_ptr<TableWriter> open_parquet_writer(const std::filesystem::path& path,
                                                 const std::vector<TableColumn>& columns,
                                                 const std::map<std::string, std::string>& metadata) {
  return arrow_module().open_writer(path, columns, metadata);
}

}  // namespace convoy
