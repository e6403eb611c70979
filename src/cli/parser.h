#pragma once

#include <string>
#include <variant>
#include <vector>

#include "cli/command.h"
#include "run/agreement.h"

namespace convoy::cli {

struct Invocation {
  Command command;
  Arguments arguments;
  Terms program;  ///< The version and the command.
  Terms flags;    ///< Those that all ranks must have alike.
};

/// Whether the words are for `watch` or `tune`, which are no rank of any launcher's.
bool runs_another_program(const std::vector<std::string>& words);

/// Removes from such words the other program's, which is none of Convoy's business, and returns it.
std::vector<std::string> take_other_command(std::vector<std::string>& words);

/// Takes the words after the program's name. Answers --help and --version itself, and throws an InputError on misuse.
std::variant<Invocation, Report> parse(std::vector<std::string> words);

}  // namespace convoy::cli
