// The grammar is that of the Java Object Serialization Specification, chapter 6. The stream numbers each class, string
// and object as it meets them, and writes only that number, a handle, when it meets one again.

#include "data/sources/scala_tuple.h"

#include <variant>
#include <vector>

#include "core/error.h"
#include "data/sources/java_input.h"

namespace convoy {
namespace {

constexpr std::string_view kStreamHeader("\xac\xed\x00\x05", 4);
constexpr uint32_t kFirstHandle = 0x7e0000;
constexpr uint8_t kSerializable = 0x02;  // And with no method that writes more than the fields.

enum class Tag : uint8_t { null = 0x70, reference = 0x71, new_class = 0x72, object = 0x73, string = 0x74, end = 0x78 };

/// Java writes a null character in two bytes, and one beyond 16 bits as two surrogates of three bytes each.
std::string to_utf8(std::string_view modified) {
  std::string text;
  while (!modified.empty()) {
    const auto byte = [&](size_t i) -> uint32_t { return static_cast<uint8_t>(modified[i]); };
    if (modified.starts_with("\xc0\x80")) {
      text += '\0';
      modified.remove_prefix(2);
    } else if (modified.size() >= 6 && byte(0) == 0xed && byte(1) >> 4 == 0xa && byte(3) == 0xed &&
               byte(4) >> 4 == 0xb) {
      const auto ten_bits = [&](size_t i) { return (byte(i) & 0xf) << 6 | (byte(i + 1) & 0x3f); };
      const uint32_t code = 0x10000 + (ten_bits(1) << 10 | ten_bits(4));
      text += static_cast<char>(0xf0 | code >> 18);
      for (const int shift : {12, 6, 0}) text += static_cast<char>(0x80 | (code >> shift & 0x3f));
      modified.remove_prefix(6);
    } else {
      text += modified.front();
      modified.remove_prefix(1);
    }
  }
  return text;
}

class Parser {
 public:
  explicit Parser(std::string_view bytes) : input_(bytes) {}

  ImageKey tuple() {
    expect(input_.rest().starts_with(kStreamHeader), "it is no serialized Java object");
    input_.take(kStreamHeader.size());
    expect(tag() == Tag::object && tag() == Tag::new_class, "it is no object");
    const std::string_view name = name_of_class();
    if (name != "scala.Tuple2" && name != "scala.Tuple6") refuse_class(name);
    const int members = name.back() - '0';
    expect(input_.number<uint16_t>() == members, "its class has other fields");
    for (int i = 1; i <= members; ++i) {
      expect_field('L', fmt::format("_{}", i));
      expect(string() == "Ljava/lang/Object;", "its class has other fields");
    }
    expect(tag() == Tag::end && tag() == Tag::null, "its class has a parent");
    handles_.emplace_back();

    ImageKey key{.id = to_utf8(string()), .label = to_utf8(string())};
    if (members > 2) {
      for (int32_t* extent : {&key.channels, &key.height, &key.width})
        *extent = boxed<int32_t>("java.lang.Integer", 'I');
      key.encoded = boxed<uint8_t>("java.lang.Boolean", 'Z') != 0;
    }
    expect(input_.rest().empty(), "more follows it");
    return key;
  }

 private:
  struct Class {
    std::string_view name;
  };
  using Handle = std::variant<std::monostate, Class, std::string_view, int32_t, uint8_t>;

  static void expect(bool holds, std::string_view what) {
    if (!holds) throw InputError("its key is not CaffeOnSpark's Scala tuple of an id and a label: {}", what);
  }

  static void refuse_class(std::string_view name) {
    constexpr size_t kMaxShown = 100;
    expect(false,
           fmt::format("it has an object of the class {:?}, which is never deserialized", name.substr(0, kMaxShown)));
  }

  Tag tag() { return static_cast<Tag>(input_.number<uint8_t>()); }
  std::string_view text() { return input_.take(input_.number<uint16_t>()); }

  template <typename Value>
  Value referred() {
    const uint32_t index = input_.number<uint32_t>() - kFirstHandle;
    expect(index < handles_.size() && std::holds_alternative<Value>(handles_[index]), "a member has another type");
    return std::get<Value>(handles_[index]);
  }

  /// Null is taken for empty.
  std::string_view string() {
    const Tag kind = tag();
    if (kind == Tag::null) return {};
    if (kind == Tag::reference) return referred<std::string_view>();
    if (kind == Tag::object && tag() == Tag::new_class) refuse_class(text());
    expect(kind == Tag::string, "a member is no string of under 64 KiB");
    return std::get<std::string_view>(handles_.emplace_back(text()));
  }

  /// Reads a class up to its fields. Its serialVersionUID differs between releases of Scala, and is passed over.
  std::string_view name_of_class() {
    const std::string_view name = text();
    input_.number<uint64_t>();
    if (input_.number<uint8_t>() != kSerializable) refuse_class(name);
    handles_.emplace_back(Class{name});
    return name;
  }

  void expect_field(char type, std::string_view name) {
    expect(input_.number<char>() == type && text() == name, "a class has other fields");
  }

  void expect_box(std::string_view name, char type) {
    const Tag kind = tag();
    expect(kind == Tag::reference || kind == Tag::new_class, "a member has another type");
    const std::string_view found = kind == Tag::reference ? referred<Class>().name : name_of_class();
    if (found != name) refuse_class(found);
    if (kind == Tag::reference) return;
    expect(input_.number<uint16_t>() == 1, "a class has other fields");
    expect_field(type, "value");
    if (type == 'I') {
      expect(tag() == Tag::end && tag() == Tag::new_class && name_of_class() == "java.lang.Number" &&
                 input_.number<uint16_t>() == 0,
             "a class has another parent");
    }
    expect(tag() == Tag::end && tag() == Tag::null, "a class has another parent");
  }

  template <typename Value>
  Value boxed(std::string_view name, char type) {
    const Tag kind = tag();
    if (kind == Tag::reference) return referred<Value>();
    expect(kind == Tag::object, "a member has another type");
    expect_box(name, type);
    return std::get<Value>(handles_.emplace_back(input_.number<Value>()));
  }

  JavaInput input_;
  std::vector<Handle> handles_;
};

}  // namespace

ImageKey parse_image_key(std::string_view bytes) { return Parser(bytes).tuple(); }

}  // namespace convoy
