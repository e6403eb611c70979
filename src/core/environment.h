#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// What the process is told of its surroundings. Each is empty where there is none.

namespace convoy::environment {

std::string variable(const char* name);

/// The name of the user who runs the process.
std::string login_name();

/// Differs between hosts, and after each start of one.
std::string boot_id();

/// Which of the host's namespaces of this kind, such as "pid" or "net", the process is in.
std::string own_namespace(const char* kind);

/// Equal for processes that can see each other's ids.
std::string process_space();

/// The path of this program. Throws if /proc does not tell it.
std::string own_program();

/// A file that comes with the program, by its path from the folder that holds bin/.
std::filesystem::path installed_file(std::string_view path);

}  // namespace convoy::environment
