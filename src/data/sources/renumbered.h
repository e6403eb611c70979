#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "data/source.h"
#include "graph/task.h"

namespace convoy {

/// The source, with its named classes or tags numbered as in `classes`. Throws an InputError if it has another.
/// Reading throws one for a stored number that has no name and would pass for one of `classes`, unless it is ignored.
std::unique_ptr<Source> renumbered(std::unique_ptr<Source> source, const std::vector<std::string>& classes,
                                   std::optional<int64_t> ignore_label = std::nullopt);

/// Whether each name is another integer, as "1", "2" and "10" are.
bool are_integers(std::span<const std::string> names);

/// Reads a renumbered source's labels as a task that is already chosen means them, which the data alone cannot tell. A
/// number is the name of its class if all names are integers, and a class is one tag if the task has tags.
std::unique_ptr<Source> labelled_for(const std::optional<Task>& task, std::unique_ptr<Source> source);

}  // namespace convoy
