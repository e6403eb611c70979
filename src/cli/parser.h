#pragma once

#include <string>
#include <variant>
#include <vector>

#include "cli/command.h"

namespace convoy::cli {

struct Invocation {
  Command command;
  Arguments arguments;
};

/// Whether a command has --hosts and the other flags of LaunchOptions.
bool takes_launch_flags(const Command& command);

/// Takes the words after the program's name. Answers --help and --version itself, and throws an InputError on misuse.
std::variant<Invocation, Report> parse(std::vector<std::string> words);

}  // namespace convoy::cli
