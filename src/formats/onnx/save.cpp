#include <onnx/onnx_pb.h>

#include <bit>

#include "formats/onnx/document.h"
#include "storage/atomic_file.h"

namespace convoy::onnx {
namespace {

using ::onnx::AttributeProto;
using ::onnx::TensorProto;

static_assert(std::endian::native == std::endian::little, "Tensors are written as they lie in memory.");
static_assert(kFloatType == TensorProto::FLOAT && kInt64Type == TensorProto::INT64 && kBoolType == TensorProto::BOOL);

constexpr int64_t kIrVersion = 9;  // That of opset 19. Runtimes refuse a later one than they know.
constexpr size_t kLeastExternalBytes = 1024;
constexpr int64_t kPageBytes = 4096;  // Runtimes map external tensors that start on a page.

std::string_view bytes_of(const Array& array) {
  const auto bytes =
      array.is_integer ? std::as_bytes(std::span(array.integers)) : std::as_bytes(std::span(array.reals));
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void describe(const Array& array, TensorProto& tensor) {
  tensor.set_data_type(array.is_integer ? TensorProto::INT64 : TensorProto::FLOAT);
  tensor.mutable_dims()->Assign(array.shape.dims().begin(), array.shape.dims().end());
}

void set(::onnx::StringStringEntryProto* entry, const std::string& key, const std::string& value) {
  entry->set_key(key);
  entry->set_value(value);
}

struct AttributeEncoder {
  AttributeProto& attribute;

  AttributeProto::AttributeType operator()(int64_t value) const {
    attribute.set_i(value);
    return AttributeProto::INT;
  }
  AttributeProto::AttributeType operator()(float value) const {
    attribute.set_f(value);
    return AttributeProto::FLOAT;
  }
  AttributeProto::AttributeType operator()(const std::string& value) const {
    attribute.set_s(value);
    return AttributeProto::STRING;
  }
  AttributeProto::AttributeType operator()(const Integers& values) const {
    attribute.mutable_ints()->Assign(values.begin(), values.end());
    return AttributeProto::INTS;
  }
  AttributeProto::AttributeType operator()(const std::vector<float>& values) const {
    attribute.mutable_floats()->Assign(values.begin(), values.end());
    return AttributeProto::FLOATS;
  }
  AttributeProto::AttributeType operator()(const ArrayPtr& array) const {
    describe(*array, *attribute.mutable_t());
    attribute.mutable_t()->set_raw_data(bytes_of(*array));
    return AttributeProto::TENSOR;
  }
};

void encode(const Operation& operation, ::onnx::NodeProto& node) {
  node.set_op_type(operation.type);
  node.set_name(operation.name);
  node.mutable_input()->Assign(operation.inputs.begin(), operation.inputs.end());
  node.mutable_output()->Assign(operation.outputs.begin(), operation.outputs.end());
  for (const auto& [name, value] : operation.attributes) {
    AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    attribute.set_type(std::visit(AttributeEncoder{attribute}, value));
  }
}

void encode(const Port& port, ::onnx::ValueInfoProto& value) {
  value.set_name(port.name);
  auto& tensor = *value.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(TensorProto::FLOAT);
  auto& shape = *tensor.mutable_shape();
  for (const int64_t extent : port.dims.value_or(Integers{})) {
    auto& dim = *shape.add_dim();
    if (extent == Port::kBatch) dim.set_dim_param("batch");
    if (extent >= 0) dim.set_dim_value(extent);
  }
}

}  // namespace

void save(const std::filesystem::path& file, const Document& document, int64_t max_inline_bytes) {
  ::onnx::ModelProto model;
  model.set_ir_version(kIrVersion);
  model.set_producer_name("convoy");
  model.add_opset_import()->set_version(document.opset);
  for (const auto& [key, value] : document.metadata) set(model.add_metadata_props(), key, value);

  ::onnx::GraphProto& graph = *model.mutable_graph();
  graph.set_name(document.name);
  for (const Port& port : document.inputs) encode(port, *graph.add_input());
  for (const Port& port : document.outputs) encode(port, *graph.add_output());
  for (const Operation& operation : document.body.operations) encode(operation, *graph.add_node());

  int64_t total = 0;
  for (const auto& [name, array] : document.body.initializers) total += std::ssize(bytes_of(*array));
  const std::filesystem::path data_file = file.string() + ".data";
  std::optional<AtomicFile> data;
  if (total > max_inline_bytes) data.emplace(data_file);
  for (int64_t end = 0; const auto& [name, array] : document.body.initializers) {
    TensorProto& tensor = *graph.add_initializer();
    tensor.set_name(name);
    describe(*array, tensor);
    const std::string_view bytes = bytes_of(*array);
    if (!data || bytes.size() < kLeastExternalBytes) {
      tensor.set_raw_data(bytes);
      continue;
    }
    const int64_t offset = round_up(end, kPageBytes);
    data->append(std::string(offset - end, '\0'));
    data->append(bytes);
    end = offset + std::ssize(bytes);
    tensor.set_data_location(TensorProto::EXTERNAL);
    set(tensor.add_external_data(), "location", data_file.filename().string());
    set(tensor.add_external_data(), "offset", std::to_string(offset));
    set(tensor.add_external_data(), "length", std::to_string(bytes.size()));
  }

  std::string bytes;
  if (!model.SerializeToString(&bytes)) throw InputError("{}: the net is too large for ONNX", file.string());
  AtomicFile main(file);
  main.append(bytes);
  if (data) data->commit();
  main.commit();
}

}  // namespace convoy::onnx
