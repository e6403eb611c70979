#pragma once

#include <string>

// What the process is told of its surroundings. Each is empty where there is none.

namespace convoy::environment {

std::string variable(const char* name);

/// The name of the user who runs the process.
std::string login_name();

/// Differs between hosts, and after each start of one.
std::string boot_id();

}  // namespace convoy::environment
