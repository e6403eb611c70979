#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "core/error.h"
#include "core/shape.h"

// An ONNX file as plain structs, so that only load() and save() see protobuf.

namespace convoy::onnx {

using Names = std::vector<std::string>;
using Integers = std::vector<int64_t>;

/// A tensor of any numeric type, in row-major order. Booleans are integers.
struct Array {
  Shape shape;
  bool is_integer = false;
  std::vector<float> reals;
  Integers integers;

  int64_t size() const { return shape.elements(); }
  double operator[](int64_t index) const { return is_integer ? static_cast<double>(integers[index]) : reals[index]; }
  /// The value of all elements, if they have the same.
  std::optional<double> uniform() const;
};

using ArrayPtr = std::shared_ptr<const Array>;

ArrayPtr real_array(const Shape& shape, std::vector<float> values);
ArrayPtr integer_array(const Shape& shape, Integers values);

/// The numbers by which Cast names the types of tensors.
inline constexpr int64_t kFloatType = 1;
inline constexpr int64_t kInt64Type = 7;
inline constexpr int64_t kBoolType = 9;
bool is_real_type(int64_t type);

using Attribute = std::variant<int64_t, float, std::string, Integers, std::vector<float>, ArrayPtr>;
using Attributes = std::map<std::string, Attribute>;

struct Operation;

/// The main graph, or a branch of an If.
struct Body {
  std::map<std::string, ArrayPtr> initializers;
  std::vector<Operation> operations;
  Names outputs;
};

/// A node.
struct Operation {
  std::string type;  ///< With its domain in front, unless that is the standard one.
  std::string name;
  std::string module;  ///< Where PyTorch exported it, the path of the module that it came from: "layer1.0.conv1".
  Names inputs;        ///< An empty name stands for an absent one.
  Names outputs;
  Attributes attributes;
  std::vector<Body> branches;  ///< Of an If: for true, then for false.

  bool has(const std::string& attribute) const { return attributes.contains(attribute); }
  template <typename T>
  T get(const std::string& attribute, T fallback = {}) const {
    if (!has(attribute)) return fallback;
    if (const T* value = std::get_if<T>(&attributes.at(attribute))) return *value;
    throw InputError("its attribute \"{}\" has the wrong type", attribute);
  }
};

/// An input or an output of the file.
struct Port {
  static constexpr int64_t kBatch = -1;
  static constexpr int64_t kFree = -2;

  std::string name;
  std::optional<Integers> dims;  ///< Extents, or the two marks above. load() gives only kFree.
  bool is_integer = false;
};

struct Document {
  std::string name;
  int64_t opset = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  Body body;
  std::set<std::string> buffers;  ///< Initializers that PyTorch marked as no parameters.
  std::map<std::string, std::string> metadata;
};

/// Reads external data too. Throws an InputError if the file is damaged, or beyond the limits in docs/onnx.md.
Document load(const std::filesystem::path& file);

/// If the initializers have more than `max_inline_bytes`, the large ones go to FILE.data.
void save(const std::filesystem::path& file, const Document& document, int64_t max_inline_bytes);

}  // namespace convoy::onnx
