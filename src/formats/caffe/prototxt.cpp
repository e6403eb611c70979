#include "formats/caffe/prototxt.h"

#include <fmt/ranges.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/message.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <ranges>
#include <vector>

#include "core/spelling.h"
#include "core/words.h"
#include "formats/caffe/text.h"
#include "formats/caffe/tokens.h"
#include "storage/text.h"

namespace convoy::caffe {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::EnumDescriptor;
using google::protobuf::EnumValueDescriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

/// Fields that only steer how Caffe itself goes about its work, in whichever message they stand.
constexpr auto kInertFields = std::to_array<std::string_view>({
    "debug_info",
    "device_id",
    "engine",
    "force_backward",
    "force_nd_im2col",
    "layer_wise_reduce",
    "prefetch",
    "rand_skip",
    "snapshot_diff",
    "stable_prod_grad",
    "test_compute_loss",
    // CaffeOnSpark's.
    "share_in_parallel",
    // Intel's.
    "convolution_algorithm",
    // NVIDIA's, most of which choose a precision.
    "backward_math",
    "backward_type",
    "conv_algos_override",
    "cudnn_convolution_algo_seeker",
    "cudnn_math_override",
    "default_backward_math",
    "default_backward_type",
    "default_conv_algos_override",
    "default_cudnn_math_override",
    "default_forward_math",
    "default_forward_type",
    "forward_math",
    "forward_type",
    "global_grad_scale",
    "global_grad_scale_adaptive",
    "parser_threads",
    "reduce_buckets",
    "solver_data_type",
    "store_blobs_in_old_format",
    "use_gpu_transform",
});

// Each of these conversions throws an InputError that says what the value should have been.

template <typename Integer>
Integer to_integer(const Token& token) {
  constexpr Integer kLeast = std::numeric_limits<Integer>::min();
  constexpr Integer kMost = std::numeric_limits<Integer>::max();
  const bool negative = token.text.starts_with('-');
  const uint64_t limit = negative ? -static_cast<uint64_t>(kLeast) : kMost;
  uint64_t magnitude = 0;
  if (token.kind != Token::Kind::number ||
      !google::protobuf::io::Tokenizer::ParseInteger(token.text.substr(negative ? 1 : 0), limit, &magnitude)) {
    throw InputError("a whole number from {} to {}", kLeast, kMost);
  }
  return static_cast<Integer>(negative ? -magnitude : magnitude);
}

float to_float(const Token& token) {
  const std::string_view digits = std::string_view(token.text).substr(0, token.text.find_last_not_of("fF") + 1);
  const auto value = static_cast<float>(as_number<double>(digits).value_or(NAN));
  if (token.kind != Token::Kind::number || !std::isfinite(value)) throw InputError("a finite number");
  return value;
}

bool to_bool(const Token& token) {
  const auto is = [&](std::string_view word) { return same_word(token.text, word); };
  if (is("true") || is("t") || is("1")) return true;
  if (is("false") || is("f") || is("0")) return false;
  throw InputError("true or false");
}

std::string to_string(const Token& token) {
  if (token.kind != Token::Kind::string) throw InputError("a string in quotation marks");
  if (!is_utf8(token.text)) throw InputError("text in UTF-8");
  return token.text;
}

int to_enum(const Token& token, const EnumDescriptor& type) {
  constexpr int kMaxListed = 8;
  std::vector<std::string_view> names;
  for (int i = 0; i < type.value_count(); ++i) {
    const EnumValueDescriptor& value = *type.value(i);
    if (same_word(token.text, value.name()) || token.text == std::to_string(value.number())) return value.number();
    names.emplace_back(value.name());
  }
  if (type.value_count() > kMaxListed) throw InputError("a {} of stock Caffe", type.name());
  throw InputError("one of {}", fmt::join(names, ", "));
}

void store(const Token& token, Message& message, const FieldDescriptor* field) {
  const auto put = [&](auto add, auto set, auto value) {
    (message.GetReflection()->*(field->is_repeated() ? add : set))(&message, field, std::move(value));
  };
  using SetString = void (Reflection::*)(Message*, const FieldDescriptor*, std::string) const;
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return put(&Reflection::AddInt32, &Reflection::SetInt32, to_integer<int32_t>(token));
    case FieldDescriptor::CPPTYPE_UINT32:
      return put(&Reflection::AddUInt32, &Reflection::SetUInt32, to_integer<uint32_t>(token));
    case FieldDescriptor::CPPTYPE_INT64:
      return put(&Reflection::AddInt64, &Reflection::SetInt64, to_integer<int64_t>(token));
    case FieldDescriptor::CPPTYPE_FLOAT:
      return put(&Reflection::AddFloat, &Reflection::SetFloat, to_float(token));
    case FieldDescriptor::CPPTYPE_BOOL:
      return put(&Reflection::AddBool, &Reflection::SetBool, to_bool(token));
    case FieldDescriptor::CPPTYPE_ENUM:
      return put(&Reflection::AddEnumValue, &Reflection::SetEnumValue, to_enum(token, *field->enum_type()));
    case FieldDescriptor::CPPTYPE_STRING:
      return put(SetString{&Reflection::AddString}, SetString{&Reflection::SetString}, to_string(token));
    default:
      throw InputError("a block in braces");
  }
}

/// An override's value in the text format.
std::string spell_out(std::string_view value, const FieldDescriptor& field) {
  const bool is_bare = value.find_first_of("\"'[") != 0;
  if (is_bare && field.cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    if (!field.is_repeated()) return fmt::format("{:?}", value);
    std::vector<std::string> items;
    for (const auto item : std::views::split(value, ',')) items.emplace_back(item.begin(), item.end());
    return fmt::format("{}", items);
  }
  return field.is_repeated() && !value.starts_with('[') ? fmt::format("[{}]", value) : std::string(value);
}

std::string similar_field(const Descriptor& type, std::string_view name) {
  for (int i = 0; i < type.field_count(); ++i) {
    const std::string_view known = type.field(i)->name();
    if (is_one_slip(name, known)) return std::string(known);
  }
  return {};
}

}  // namespace

void UnknownField::refuse(Findings& findings) const {
  const std::string advice = meant.empty() ? std::string() : fmt::format("; did you mean {}?", meant);
  findings.problem(location, fmt::format("the field {} is not supported{}", name, advice));
}

/// Recursive descent. A null message or field stands for one that is unknown, whose text is read and dropped.
class Prototxt::Parser {
 public:
  Parser(Prototxt& owner, std::string_view text, const Location& start)
      : owner_(owner), findings_(owner.findings_), tokens_(text, start, findings_) {}

  void read_all(Message& message) {
    while (tokens_.peek().kind != Token::Kind::end) read_field(&message, "");
  }

 private:
  void read_field(Message* message, const std::string& block) {
    const Location where = tokens_.location();
    if (tokens_.peek().kind != Token::Kind::word) tokens_.expected("the name of a field");
    const std::string name = tokens_.take().text;
    const FieldDescriptor* field = message != nullptr ? find_field(*message, name, block, where) : nullptr;

    const bool has_colon = tokens_.take_if(":");
    if (!has_colon && !at_block() && !tokens_.at("[")) tokens_.expected(fmt::format("':' or '{{' after {}", name));
    if (tokens_.take_if("[")) {
      while (!tokens_.take_if("]")) {
        read_value(message, field, name, where);
        if (!tokens_.take_if(",") && !tokens_.at("]")) tokens_.expected("',' or ']'");
      }
    } else {
      read_value(message, field, name, where);
    }
    if (!tokens_.take_if(";")) tokens_.take_if(",");
  }

  const FieldDescriptor* find_field(const Message& message, const std::string& name, const std::string& block,
                                    const Location& where) {
    if (std::ranges::count(kInertFields, name) > 0) {
      findings_.notice(where, name + " has no effect");
      return nullptr;
    }
    const FieldDescriptor* field = message.GetDescriptor()->FindFieldByName(name);
    if (field == nullptr) {
      const UnknownField unknown{where, fmt::format("{}{}{}", block, block.empty() ? "" : ".", name),
                                 similar_field(*message.GetDescriptor(), name)};
      layer_ != nullptr ? owner_.unknown_fields_[layer_].push_back(unknown) : unknown.refuse(findings_);
    }
    return field;
  }

  void read_value(Message* message, const FieldDescriptor* field, const std::string& name, const Location& where) {
    if (field != nullptr && !field->is_repeated() && message->GetReflection()->HasField(*message, field)) {
      findings_.problem(where, fmt::format("{} is given twice, first at {}", name, owner_.where(*message, name)));
      field = nullptr;
    }
    if (field != nullptr) owner_.locations_[{message, name}] = where;
    if (at_block()) {
      read_block(field != nullptr ? add_block(*message, field, where) : nullptr, name, where);
      return;
    }
    const Token value = take_scalar(name);
    try {
      if (field != nullptr) store(value, *message, field);
    } catch (const InputError& expectation) {
      findings_.problem(where, fmt::format("{} should be {}, not {}", name, expectation.what(), value));
    }
  }

  Message* add_block(Message& message, const FieldDescriptor* field, const Location& where) {
    if (field->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE) {
      findings_.problem(where, fmt::format("{} should be a plain value, not a block", field->name()));
      return nullptr;
    }
    const Reflection& reflection = *message.GetReflection();
    Message* block =
        field->is_repeated() ? reflection.AddMessage(&message, field) : reflection.MutableMessage(&message, field);
    owner_.locations_[{block, ""}] = where;
    return block;
  }

  void read_block(Message* message, const std::string& name, const Location& where) {
    if (++depth_ > kMaxDepth) findings_.fail(where, fmt::format("blocks nest beyond the limit of {}", kMaxDepth));
    const std::string_view closer = tokens_.take().text == "{" ? "}" : ">";
    const Message* outer = layer_;
    if (layer_ == nullptr && (name == "layer" || name == "layers")) layer_ = message;
    while (!tokens_.take_if(closer)) {
      if (tokens_.peek().kind == Token::Kind::end) {
        findings_.fail(where, fmt::format("this {} lacks its closing '{}'", name, closer));
      }
      read_field(message, name);
    }
    layer_ = outer;
    --depth_;
  }

  Token take_scalar(const std::string& name) {
    const bool negative = tokens_.take_if("-");
    const Token::Kind kind = tokens_.peek().kind;
    if (kind == Token::Kind::symbol || kind == Token::Kind::end || (negative && kind == Token::Kind::string)) {
      tokens_.expected("a value for " + name);
    }
    Token value = tokens_.take();
    if (negative) value.text.insert(0, "-");
    while (kind == Token::Kind::string && tokens_.peek().kind == kind) value.text += tokens_.take().text;
    return value;
  }

  bool at_block() const { return tokens_.at("{") || tokens_.at("<"); }

  Prototxt& owner_;
  Findings& findings_;
  Tokens tokens_;
  int depth_ = 0;
  const Message* layer_ = nullptr;  ///< That is being read.
};

void Prototxt::read(const std::filesystem::path& file, FileKind kind, Message& message) {
  const Location whole{file.string()};
  const std::string_view wanted = kind == FileKind::net ? "net" : "solver";
  const std::optional<std::string> text = read_text(file);
  if (!text) findings_.fail(whole, fmt::format("it is a binary file, weights perhaps, not the text of a {}", wanted));
  if (kind_of(file) != kind) {
    findings_.fail(whole, kind == FileKind::net
                              ? "it is a solver, not a net"
                              : "it is not a solver: it names no net and no base_lr. If it is a net, give it as --net");
  }
  locations_[{&message, ""}] = whole;
  Parser(*this, *text, {whole.source, 1}).read_all(message);
}

std::string Prototxt::set(std::string_view assignment, Message& message) {
  const Location flag{fmt::format("--set {}", assignment)};
  const size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) findings_.fail(flag, "expected FIELD=VALUE");
  std::string name(assignment.substr(0, equals));
  const std::string_view value = assignment.substr(equals + 1);

  std::string text = name + ": 0";  // Of an unknown or inert field, only the name matters.
  if (const FieldDescriptor* field = message.GetDescriptor()->FindFieldByName(name)) {
    message.GetReflection()->ClearField(&message, field);
    locations_.erase({&message, name});
    text = value.empty() ? "" : fmt::format("{}: {}", name, spell_out(value, *field));
  }
  Parser(*this, text, flag).read_all(message);
  return name;
}

std::span<const UnknownField> Prototxt::unknown_fields(const Message& layer) const {
  const auto found = unknown_fields_.find(&layer);
  return found != unknown_fields_.end() ? found->second : std::span<const UnknownField>();
}

Location Prototxt::where(const Message& message, const std::string& field) const {
  auto found = locations_.find({&message, field});
  if (found == locations_.end()) found = locations_.find({&message, ""});
  return found != locations_.end() ? found->second : Location{"the solver's settings"};
}

}  // namespace convoy::caffe
