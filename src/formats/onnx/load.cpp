#include <onnx/onnx_pb.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/words.h"
#include "formats/onnx/document.h"
#include "storage/files.h"
#include "storage/input_file.h"
#include "storage/number_type.h"
#include "storage/uri.h"

namespace convoy::onnx {
namespace {

namespace fs = std::filesystem;
using ::onnx::AttributeProto;
using ::onnx::TensorProto;

constexpr int64_t kMaxFileBytes = (int64_t{1} << 31) - 1;  // Protobuf's own.
constexpr int64_t kMaxElements = int64_t{1} << 33;         // Of all tensors together.
constexpr int64_t kMaxNodes = 50'000;
constexpr int kMaxNesting = 8;
constexpr int64_t kOldestOpset = 7;  // Before it, broadcasting followed other rules.

std::optional<NumberType> number_type(int64_t type) {
  using enum NumberType::Kind;
  static const std::map<int64_t, std::pair<NumberType::Kind, int64_t>> types = {
      {TensorProto::FLOAT, {real, 4}},
      {TensorProto::DOUBLE, {real, 8}},
      {TensorProto::FLOAT16, {real, 2}},
      {TensorProto::BFLOAT16, {bfloat, 2}},
      {TensorProto::INT8, {signed_integer, 1}},
      {TensorProto::INT16, {signed_integer, 2}},
      {TensorProto::INT32, {signed_integer, 4}},
      {TensorProto::INT64, {signed_integer, 8}},
      {TensorProto::UINT8, {unsigned_integer, 1}},
      {TensorProto::UINT16, {unsigned_integer, 2}},
      {TensorProto::UINT32, {unsigned_integer, 4}},
      {TensorProto::UINT64, {unsigned_integer, 8}},
      {TensorProto::BOOL, {unsigned_integer, 1}}};
  const auto found = types.find(type);
  if (found == types.end()) return std::nullopt;
  return NumberType{found->second.first, found->second.second, std::endian::little};
}

/// The numbers of a tensor's typed field, as raw_data would hold them.
std::string typed_bytes(const TensorProto& tensor, int64_t width) {
  std::string bytes;
  const auto append = [&](uint64_t bits) {
    for (int64_t i = 0; i < width; ++i) bytes.push_back(static_cast<char>(bits >> (8 * i)));
  };
  for (const float value : tensor.float_data()) append(std::bit_cast<uint32_t>(value));
  for (const double value : tensor.double_data()) append(std::bit_cast<uint64_t>(value));
  for (const int64_t value : tensor.int32_data()) append(value);
  for (const int64_t value : tensor.int64_data()) append(value);
  for (const uint64_t value : tensor.uint64_data()) append(value);
  return bytes;
}

Integers decode_integers(std::string_view bytes, const NumberType& type) {
  Integers values(bytes.size() / type.bytes);
  const int64_t unused_bits = type.kind == NumberType::Kind::signed_integer ? 64 - 8 * type.bytes : 0;
  for (auto next = bytes.begin(); int64_t& value : values) {
    uint64_t bits = 0;
    for (int64_t i = 0; i < type.bytes; ++i) bits |= uint64_t{static_cast<uint8_t>(*next++)} << (8 * i);
    value = static_cast<int64_t>(bits << unused_bits) >> unused_bits;
  }
  return values;
}

std::string_view value_of(const auto& entries, std::string_view key) {
  const auto found = std::ranges::find(entries, key, [](const auto& entry) { return std::string_view(entry.key()); });
  return found != entries.end() ? std::string_view(found->value()) : std::string_view();
}

/// The dynamo exporter lists the modules around a node, and then the op: "['', 'layer1', 'layer1.0', 'add']".
/// The TorchScript exporter names it "/layer1/layer1.0/conv1/Conv".
std::string module_of(const ::onnx::NodeProto& node) {
  if (std::string_view scopes = value_of(node.metadata_props(), "pkg.torch.onnx.name_scopes"); !scopes.empty()) {
    if (scopes.rfind("', '") == std::string_view::npos) return "";
    scopes = scopes.substr(0, scopes.rfind("', '"));
    return std::string(scopes.substr(scopes.rfind('\'') + 1));
  }
  std::string_view rest = node.name();
  if (!rest.starts_with('/')) return "";
  std::string module;
  std::string_view last;
  for (size_t end = 0; (end = rest.find('/', 1)) != std::string_view::npos; rest.remove_prefix(end)) {
    const std::string_view part = rest.substr(1, end - 1);
    const bool repeats = !last.empty() && part.starts_with(last) && part.substr(last.size()).starts_with('.');
    module += repeats ? part.substr(last.size()) : fmt::format("{}{}", module.empty() ? "" : ".", part);
    last = part;
  }
  return module;
}

bool is_standard(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

Port port_of(const ::onnx::ValueInfoProto& value) {
  const auto& tensor = value.type().tensor_type();
  Port port{.name = value.name(), .is_integer = !is_real_type(tensor.elem_type())};
  if (!tensor.has_shape()) return port;
  port.dims.emplace();
  for (const auto& dim : tensor.shape().dim())
    port.dims->push_back(dim.dim_value() > 0 ? dim.dim_value() : Port::kFree);
  return port;
}

class Loader {
 public:
  explicit Loader(fs::path folder) : folder_(std::move(folder)) {}

  Body body(const ::onnx::GraphProto& graph, int depth) {
    if (depth > kMaxNesting) throw InputError("its graphs nest more than {} deep", kMaxNesting);
    nodes_ += graph.node_size();
    if (nodes_ > kMaxNodes) throw InputError("it has more than {} nodes", kMaxNodes);
    if (graph.sparse_initializer_size() > 0) throw InputError("sparse initializers are not supported");
    Body body;
    for (const TensorProto& tensor : graph.initializer()) body.initializers[tensor.name()] = array(tensor);
    for (const auto& node : graph.node()) body.operations.push_back(operation(node, depth));
    for (const auto& output : graph.output()) body.outputs.push_back(output.name());
    return body;
  }

 private:
  Operation operation(const ::onnx::NodeProto& node, int depth) {
    Operation result{.type = is_standard(node.domain()) ? node.op_type() : node.domain() + "." + node.op_type(),
                     .name = node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name(),
                     .module = module_of(node),
                     .inputs = {node.input().begin(), node.input().end()},
                     .outputs = {node.output().begin(), node.output().end()}};
    if (result.type == "If") result.branches.resize(2);
    for (const AttributeProto& attribute : node.attribute()) {
      if (result.type == "If" && attribute.has_g()) {
        result.branches[attribute.name() == "then_branch" ? 0 : 1] = body(attribute.g(), depth + 1);
      } else if (std::optional<Attribute> value = decode(attribute)) {
        result.attributes[attribute.name()] = std::move(*value);
      }
    }
    return result;
  }

  /// Nothing for the kinds that no supported operator has.
  std::optional<Attribute> decode(const AttributeProto& attribute) {
    switch (attribute.type()) {
      case AttributeProto::INT:
        return attribute.i();
      case AttributeProto::FLOAT:
        return attribute.f();
      case AttributeProto::STRING:
        return attribute.s();
      case AttributeProto::INTS:
        return Integers(attribute.ints().begin(), attribute.ints().end());
      case AttributeProto::FLOATS:
        return std::vector<float>(attribute.floats().begin(), attribute.floats().end());
      case AttributeProto::TENSOR:
        return array(attribute.t());
      default:
        return std::nullopt;
    }
  }

  ArrayPtr array(const TensorProto& tensor) {
    return in_context(fmt::format("tensor {:?}", tensor.name()), [&] {
      const std::optional<NumberType> type = number_type(tensor.data_type());
      if (!type)
        throw InputError("its type {} is not supported", ::onnx::TensorProto_DataType_Name(tensor.data_type()));
      const Shape shape(Integers(tensor.dims().begin(), tensor.dims().end()));
      elements_ += shape.elements();
      if (elements_ > kMaxElements) throw InputError("with it, the file has more than {} numbers", kMaxElements);

      const int64_t size = shape.elements() * type->bytes;
      const bool is_external = tensor.data_location() == TensorProto::EXTERNAL;
      const std::string gathered = is_external ? external_bytes(tensor, size) : typed_bytes(tensor, type->bytes);
      const std::string_view bytes = gathered.empty() ? tensor.raw_data() : gathered;
      if (std::ssize(bytes) != size) throw InputError("shape {} needs {} bytes, not {}", shape, size, bytes.size());
      if (!is_real_type(tensor.data_type())) return integer_array(shape, decode_integers(bytes, *type));
      std::vector<float> values(shape.elements());
      type->decode(bytes, values);
      return real_array(shape, std::move(values));
    });
  }

  std::string external_bytes(const TensorProto& tensor, int64_t size) const {
    const auto number = [&](std::string_view key, int64_t fallback) {
      const std::string_view text = value_of(tensor.external_data(), key);
      if (text.empty()) return fallback;
      const int64_t count = as_number<int64_t>(text).value_or(-1);
      if (count < 0) {
        throw InputError("the {} of its external data, {:?}, is not a count of bytes", key, text);
      }
      return count;
    };
    if (const int64_t length = number("length", size); length != size) {
      throw InputError("its shape needs {} bytes, but its external data has {}", size, length);
    }
    return InputFile(confined(value_of(tensor.external_data(), "location"))).read(number("offset", 0), size);
  }

  /// A model from a stranger must not make weights of the user's other files, be it by a link.
  fs::path confined(std::string_view location) const {
    std::error_code ignored;
    const bool has_links = !is_remote(folder_);
    const fs::path path = has_links ? fs::weakly_canonical(folder_ / location, ignored) : folder_ / location;
    const fs::path relative = path.lexically_relative(folder_).lexically_normal();
    if (relative.empty() || *relative.begin() == ".." || location.find('\0') != std::string_view::npos) {
      throw InputError("its external data {:?} lies outside the model's folder; copy it there", location);
    }
    if (!is_there(path)) {
      throw InputError("its external data {:?} is missing; it must be copied along with the model", location);
    }
    return path;
  }

  fs::path folder_;
  int64_t nodes_ = 0;
  int64_t elements_ = 0;
};

}  // namespace

bool is_real_type(int64_t type) {
  const std::optional<NumberType> number = number_type(type);
  return number && (number->kind == NumberType::Kind::real || number->kind == NumberType::Kind::bfloat);
}

Document load(const fs::path& file) {
  ::onnx::ModelProto model;
  const bool parsed = model.ParseFromString(read_file(file, kMaxFileBytes));
  return in_context(file.string(), [&] {
    if (!parsed || !model.has_graph()) {
      const bool is_pointer = InputFile(file).head(32).starts_with("version https://git-lfs");
      throw InputError("{}", is_pointer ? "this is a Git LFS pointer, not the model; run `git lfs pull`"
                                        : "this is not an ONNX file, or it is cut short or damaged");
    }
    const ::onnx::GraphProto& graph = model.graph();
    Document document{.name = graph.name()};
    for (const auto& opset : model.opset_import()) {
      if (is_standard(opset.domain())) document.opset = opset.version();
    }
    if (document.opset < kOldestOpset) {
      throw InputError("it has opset {}, and the oldest that is supported is {}", document.opset, kOldestOpset);
    }
    const fs::path folder = is_remote(file) ? file.parent_path() : fs::canonical(fs::absolute(file).parent_path());
    document.body = Loader(folder).body(graph, 0);
    for (const auto& input : graph.input()) {
      if (!document.body.initializers.contains(input.name())) document.inputs.push_back(port_of(input));
    }
    for (const auto& output : graph.output()) document.outputs.push_back(port_of(output));
    for (const auto& value : graph.value_info()) {
      const std::string_view kind = value_of(value.metadata_props(), "pkg.torch.export.graph_signature.InputSpec.kind");
      if (kind == "BUFFER" || kind == "CONSTANT_TENSOR") document.buffers.insert(value.name());
    }
    for (const auto& entry : model.metadata_props()) document.metadata[entry.key()] = entry.value();
    return document;
  });
}

}  // namespace convoy::onnx
