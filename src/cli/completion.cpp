#include "cli/completion.h"

#include <fmt/ranges.h>

#include <ranges>

namespace convoy::cli {

std::string completion_script(const std::vector<Completions>& commands) {
  std::vector<std::string> paths;
  std::string cases;
  for (const auto& [words, inner, flags] : commands) {
    paths.push_back(fmt::format("'{}'", words));
    for (const auto& [flag, values] : flags) {
      if (!values.empty()) cases += fmt::format("    '{}:{}:'*) words='{}' ;;\n", words, flag, fmt::join(values, " "));
    }
    cases += fmt::format("    '{}:'*:-*) words='{}' ;;\n", words, fmt::join(std::views::keys(flags), " "));
    if (!inner.empty()) cases += fmt::format("    '{}:'*) words='{}' ;;\n", words, fmt::join(inner, " "));
  }
  return fmt::format(R"script(_convoy() {{
  local command=convoy word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}} words='' i
  # Bash makes three words of --flag=value.
  if [ "$word" = '=' ]; then word=''; elif [ "$before" = '=' ]; then before=${{COMP_WORDS[COMP_CWORD - 2]}}; fi
  for ((i = 1; i < COMP_CWORD; ++i)); do
    case "$command ${{COMP_WORDS[i]}}" in
      *' --') return ;;
      {}) command="$command ${{COMP_WORDS[i]}}" ;;
    esac
  done
  case "$command:$before:$word" in
{}  esac
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
if [ -n "${{ZSH_VERSION-}}" ]; then autoload -U +X compinit bashcompinit && compinit -i && bashcompinit; fi
complete -o default -F _convoy convoy ./convoy
)script",
                     fmt::join(paths, " | "), cases);
}

}  // namespace convoy::cli
