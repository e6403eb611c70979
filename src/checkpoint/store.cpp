#include "checkpoint/store.h"

#include <charconv>
#include <functional>
#include <set>
#include <vector>

#include "checkpoint/json.h"
#include "storage/atomic_file.h"
#include "storage/files.h"
#include "storage/uri.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

constexpr int kManifestVersion = 1;
constexpr int64_t kMaxManifestBytes = 1 << 20;
constexpr std::string_view kPrefix = "step-";

std::string tensors_name(int64_t step) { return fmt::format("{}{:09}.safetensors", kPrefix, step); }
std::string manifest_name(int64_t step) { return fmt::format("{}{:09}.json", kPrefix, step); }

/// The step of a file that is named exactly as the store names its own.
std::optional<int64_t> step_of(const fs::path& path) {
  const std::string name = path.filename();
  if (!name.starts_with(kPrefix)) return std::nullopt;
  int64_t step = -1;
  std::from_chars(name.data() + kPrefix.size(), name.data() + name.size(), step);
  if (step < 0 || (name != tensors_name(step) && name != manifest_name(step))) return std::nullopt;
  return step;
}

struct Listing {
  std::set<int64_t, std::greater<>> steps;  ///< Newest first, whole or not.
  std::vector<fs::path> temporaries;
};

Listing list(const fs::path& folder) {
  Listing listing;
  for (const FolderEntry& entry : list_folder(folder)) {
    if (const auto step = step_of(entry.name)) listing.steps.insert(*step);
    const auto destination = destination_of_temporary(entry.name);
    if (destination && step_of(*destination)) listing.temporaries.push_back(folder / entry.name);
  }
  return listing;
}

/// A local file that cannot be looked at is not known to be absent.
bool is_absent(const fs::path& path) {
  std::error_code ignored;
  return is_remote(path) ? !is_there(path) : fs::status(path, ignored).type() == fs::file_type::not_found;
}

/// The checksum of the tensors that the manifest commits.
std::string read_manifest(const fs::path& path) {
  if (is_absent(path)) throw DamagedFile("it was never committed: {} is missing", path.string());
  return decode_json(InputFile(path).head(kMaxManifestBytes), path.string(), [&](const Json& json) {
    expect_version(json.at("version"), kManifestVersion, path.string());
    return json.at("xxh3").get<std::string>();
  });
}

SafetensorsFile open_tensors(const fs::path& path) {
  if (is_absent(path)) throw DamagedFile("{} is missing", path.string());
  return SafetensorsFile(path);
}

/// Whether `read` gets through. Errors other than damage, such as a later version, pass on.
bool is_sound(const std::function<void()>& read) {
  try {
    read();
    return true;
  } catch (const DamagedFile&) {
    return false;
  }
}

/// Throws if any file, committed or not, is of a later release.
void expect_known_versions(const fs::path& folder, const Listing& listing) {
  for (const int64_t step : listing.steps) {
    is_sound([&] { read_manifest(folder / manifest_name(step)); });
    is_sound([&] { open_tensors(folder / tensors_name(step)); });
  }
}

}  // namespace

CheckpointStore::CheckpointStore(const fs::path& run_directory, int keep)
    : folder_(run_directory / kFolderName), keep_(keep) {}

Checkpoint CheckpointStore::open(int64_t step) const {
  const std::string checksum = read_manifest(folder_ / manifest_name(step));
  SafetensorsFile file = open_tensors(folder_ / tensors_name(step));
  if (file.checksum() != checksum) throw DamagedFile("{} is not the file that was committed", file.path().string());
  return {step, std::move(file)};
}

std::optional<Checkpoint> CheckpointStore::newest(const Notify& notify) const {
  const Listing listing = list(folder_);
  expect_known_versions(folder_, listing);
  for (const int64_t step : listing.steps) {
    try {
      Checkpoint checkpoint = open(step);
      checkpoint.file.verify();
      return checkpoint;
    } catch (const DamagedFile& error) {
      notify(fmt::format("passing over the checkpoint of step {}: {}", step, error.what()));
    }
  }
  return std::nullopt;
}

std::optional<int64_t> CheckpointStore::last_committed() const {
  for (const int64_t step : list(folder_).steps) {
    if (!is_absent(folder_ / manifest_name(step))) return step;
  }
  return std::nullopt;
}

std::vector<fs::path> CheckpointStore::files() const {
  std::vector<fs::path> files;
  for (const int64_t step : list(folder_).steps) {
    files.insert(files.end(), {folder_ / manifest_name(step), folder_ / tensors_name(step)});
  }
  std::erase_if(files, is_absent);
  return files;
}

void CheckpointStore::save(int64_t step, const TensorStream& tensors, const Metadata& metadata) const {
  create_folder(folder_);
  const Listing listing = list(folder_);
  expect_known_versions(folder_, listing);
  for (const fs::path& path : listing.temporaries) discard_file(path);

  const std::string checksum = write_safetensors(folder_ / tensors_name(step), tensors, metadata);
  const Json manifest{{"version", kManifestVersion}, {"step", step}, {"file", tensors_name(step)}, {"xxh3", checksum}};
  write_file(folder_ / manifest_name(step), dump_json(manifest) + "\n");

  // A broken checkpoint does not count as one of those kept. Later steps stay until the run passes them.
  // What cannot be removed costs only room, and the next save tries again.
  int kept = 1;
  for (const int64_t older : listing.steps) {
    if (older >= step) continue;
    if (kept >= keep_) {
      discard_file(folder_ / manifest_name(older));
      discard_file(folder_ / tensors_name(older));
    } else if (is_sound([&] { open(older); })) {
      ++kept;
    }
  }
}

}  // namespace convoy
