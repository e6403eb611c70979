#include "formats/onnx/import/survey.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "formats/onnx/import/rules.h"

namespace convoy::onnx {
namespace {

/// Whether the result depends on the elements of this input, and not only on its shape or type.
bool reads_elements(const Operation& operation, size_t index) {
  const std::string& type = operation.type;
  return type != "Shape" && type != "Size" && type != "RandomUniformLike" && (type != "CastLike" || index == 0);
}

bool takes_constants(const std::string& type) { return folding_rule(type) != nullptr || type == "If"; }

void drop_unneeded(Body& body, std::set<std::string>& needed) {
  needed.insert(body.outputs.begin(), body.outputs.end());
  std::vector<Operation> kept;
  for (Operation& operation : std::views::reverse(body.operations)) {
    const auto is_needed = [&](const std::string& name) { return !name.empty() && needed.contains(name); };
    if (std::ranges::none_of(operation.outputs, is_needed)) continue;
    needed.insert(operation.inputs.begin(), operation.inputs.end());
    for (Body& branch : operation.branches) drop_unneeded(branch, needed);
    kept.push_back(std::move(operation));
  }
  std::ranges::reverse(kept);
  body.operations = std::move(kept);
}

struct Surveyor {
  std::set<std::string> from_data;
  Uses uses;
  std::map<std::string, Names> unsupported;  ///< The nodes of each type.

  /// Returns whether an output depends on the data.
  bool visit(const Body& body) {
    for (const Operation& operation : body.operations) {
      bool is_from_data = false;
      for (size_t i = 0; i < operation.inputs.size(); ++i) {
        const std::string& name = operation.inputs[i];
        const bool is_copy = operation.type == "Identity" && body.initializers.contains(name);
        uses[name] += int{reads_elements(operation, i) && !is_copy};
        is_from_data |= reads_elements(operation, i) && from_data.contains(name);
      }
      const bool needs_constants = graph_rule(operation.type) == nullptr || operation.type == "If";
      if (needs_constants && (is_from_data || !takes_constants(operation.type))) {
        unsupported[operation.type].push_back(operation.name);
      }
      for (const Body& branch : operation.branches) is_from_data |= visit(branch);
      if (is_from_data) from_data.insert(operation.outputs.begin(), operation.outputs.end());
    }
    for (const std::string& name : body.outputs) ++uses[name];
    return std::ranges::any_of(body.outputs, [&](const std::string& name) { return from_data.contains(name); });
  }
};

}  // namespace

Source survey(const std::filesystem::path& file) {
  Source source{.path = file.string(), .document = load(file)};
  std::set<std::string> needed;
  drop_unneeded(source.document.body, needed);

  Surveyor surveyor;
  for (const Port& input : source.document.inputs) surveyor.from_data.insert(input.name);
  const bool has_result = surveyor.visit(source.document.body);
  Names problems;
  problems.reserve(surveyor.unsupported.size());
  for (const auto& [type, nodes] : surveyor.unsupported) {
    problems.push_back(fmt::format("{}: operator {:?} is {}: node {:?}{}", source.path, type,
                                   takes_constants(type) ? "supported only on constants and shapes" : "not supported",
                                   nodes.front(),
                                   nodes.size() > 1 ? fmt::format(" and {} more", nodes.size() - 1) : ""));
  }
  if (!problems.empty()) throw InputError("{}", fmt::join(problems, "\n"));
  if (!has_result) throw InputError("{}: no output depends on an input", source.path);
  source.uses = std::move(surveyor.uses);
  return source;
}

}  // namespace convoy::onnx
