#include "core/environment.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <system_error>

namespace convoy::environment {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string login_name() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 1 << 14> room{};
  ::getpwuid_r(::geteuid(), &entry, room.data(), room.size(), &found);
  return found != nullptr ? found->pw_name : variable("USER");
}

std::string boot_id() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id;
}

std::string own_namespace(const char* kind) {
  std::error_code unknown;
  return std::filesystem::read_symlink(std::filesystem::path("/proc/self/ns") / kind, unknown);
}

std::string process_space() {
  const std::string boot = boot_id();
  const std::string space = own_namespace("pid");
  return boot.empty() || space.empty() ? "" : boot + ' ' + space;
}

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::filesystem::path installed_file(std::string_view path) {
  return std::filesystem::path(own_program()).parent_path().parent_path() / path;
}

}  // namespace convoy::environment
