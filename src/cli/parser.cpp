#include "cli/parser.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "cli/completion.h"
#include "cli/flags.h"
#include "core/spelling.h"
#include "graph/zoo/zoo.h"

namespace convoy::cli {
namespace {

/// Caffe's flags may have one dash.
void respell(std::string& word) {
  constexpr auto kCaffeFlags =
      std::to_array<std::string_view>({"-solver", "-model", "-weights", "-snapshot", "-gpu", "-iterations", "-help"});
  if (std::ranges::count(kCaffeFlags, word.substr(0, word.find('='))) != 0) word.insert(0, "-");
}

/// For `plan`, --batch is that of the step that was timed.
void expect_consistent(const Request& request, const Command& command) {
  if (request.batch && request.global_batch && command.name != "plan")
    throw InputError("give --batch or --global-batch, not both");
  if (!request.net.empty() && !request.model.empty()) throw InputError("give --net or --model, not both");
}

void expect_consistent(const DeviceFlags& flags, const Command& command) {
  if (flags.gpus && flags.device == Device::cpu) throw InputError("give -gpu or --device cpu, not both");
  if (flags.use_gpu() && flags.backend == BackendKind::native) throw InputError("a GPU needs --backend torch");
  if (flags.precisions.size() > 1 && command.name != "bench")
    throw InputError("only bench takes a list in --precision");
}

void add_json_flag(CLI::App& app) {
  app.add_flag("--json", "Print the result, or the error, as one JSON object")->disable_flag_override();
}

void add_command(CLI::App& parent, const std::string& words, const Command& command, Arguments& arguments) {
  CLI::App& app = *parent.add_subcommand(std::string(command.name), std::string(command.summary));
  if (command.hidden) app.group("");
  if (!command.caffe_name.empty()) app.alias(std::string(command.caffe_name));
  const std::string own_words = fmt::format("{} {}", words, command.name);
  app.footer(fmt::format("Example:\n  {} {}", own_words, command.example));
  for (const std::string_view flag : command.flags) {
    add_flags(app, flag, arguments);
    if (flag == "--workers" && command.starts_workers) add_flags(app, "LAUNCH", arguments);
  }
  add_json_flag(app);
  for (const Command& inner : command.subcommands) add_command(app, own_words, inner, arguments);
}

/// How far the words lead into the commands.
struct Choice {
  std::string words = "convoy";
  const Command* command = nullptr;
  const CLI::App* app = nullptr;
  std::span<const Command> next;  ///< Those of which one has yet to be given.
};

Choice find_choice(const CLI::App& root, std::span<const Command> commands) {
  Choice choice{.app = &root, .next = commands};
  while (!choice.app->get_subcommands().empty()) {
    choice.app = choice.app->get_subcommands().front();
    choice.words += ' ' + choice.app->get_name();
    choice.command = &*std::ranges::find(choice.next, choice.app->get_name(), &Command::name);
    choice.next = choice.command->subcommands;
  }
  return choice;
}

/// What to do about the words that a command has no use for.
std::string advice_on_extras(const Choice& chosen) {
  std::string help = fmt::format("see {} --help", chosen.words);
  const std::vector<std::string> extras = chosen.app->remaining();
  if (extras.empty()) return help;
  const std::string first = extras.front().substr(0, extras.front().find('='));
  for (const Command& command : chosen.next) {
    if (!command.hidden && is_one_slip(first, command.name)) return fmt::format("did you mean {}?", command.name);
  }
  for (const CLI::Option* option : chosen.app->get_options()) {
    if (option->nonpositional() && is_one_slip(first, option->get_name()))
      return fmt::format("did you mean {}?", option->get_name());
  }
  if (chosen.command == nullptr || first.starts_with('-')) return help;
  if (runs_another_program({chosen.app->get_name()})) return "put the command after --";
  const CLI::Option* data = chosen.app->get_option_no_throw("--data");
  return data != nullptr && !data->empty() ? "if --data is a pattern, put it in quotes, or " + help : help;
}

/// Paths may differ among the ranks, and commands compare what they lead to.
Terms flags_to_share(const CLI::App& app) {
  const std::set<std::string> paths = {"FILE", "NAME|FILE", "PATH", "URI"};
  const std::set<std::string> local = {"--threads", "--loader-threads", "--convolutions",
                                       "--network", "--time-limit",     "--json"};
  if (!app.get_subcommands().empty()) return flags_to_share(*app.get_subcommands().front());
  Terms terms;
  for (const CLI::Option* option : app.get_options()) {
    if (option->empty() || paths.contains(option->get_type_name()) || local.contains(option->get_name())) continue;
    terms[option->get_name()] = fmt::format("\"{}\"", fmt::join(option->results(), " "));
  }
  return terms;
}

void list_completions(const CLI::App& app, const std::string& words, std::vector<Completions>& all) {
  Completions own{words};
  for (const CLI::Option* option : app.get_options()) {
    if (!option->nonpositional() || option->get_group().empty()) continue;
    std::vector<std::string>& values = own.flags[option->get_name()];
    const std::string type = option->get_type_name();
    for (const auto part : std::views::split(type, '|')) {
      if (!part.empty() && std::islower(part.front()) != 0) values.emplace_back(part.begin(), part.end());
    }
    if (option->get_name() == "--net")
      std::ranges::for_each(zoo::names(), [&](auto name) { values.emplace_back(name); });
  }
  for (const CLI::App* inner : app.get_subcommands([](const CLI::App* one) { return !one->get_group().empty(); })) {
    own.commands.push_back(inner->get_name());
    list_completions(*inner, words + ' ' + inner->get_name(), all);
  }
  all.push_back(std::move(own));
}

Report answer(const char* key, const std::string& text) {
  return {.json = Json::object({{key, text}}), .text = text.ends_with('\n') ? text : text + '\n'};
}

}  // namespace

bool runs_another_program(const std::vector<std::string>& words) {
  const auto command = std::ranges::find_if(words, [](const std::string& word) { return !word.starts_with('-'); });
  return command != words.end() && (*command == watch_command().name || *command == tune_command().name);
}

std::vector<std::string> take_other_command(std::vector<std::string>& words) {
  const auto dashes = std::ranges::find(words, "--");
  if (dashes == words.end() || !runs_another_program(words)) return {};
  std::vector<std::string> command(dashes + 1, words.end());
  words.erase(dashes, words.end());
  return command;
}

std::variant<Invocation, Report> parse(std::vector<std::string> words) {
  const std::array commands = {train_command(), test_command(), predict_command(), export_command(), check_command(),
                               bench_command(), data_command(), watch_command(),   report_command(), tune_command(),
                               plan_command(),  als_command(),  serve_command()};
  Arguments arguments;
  CLI::App app("Convoy trains convolutional networks and recommenders, on one machine or many.", "convoy");
  app.get_formatter()->enable_footer_formatting(false);
  app.footer("Example:\n  convoy train examples/fashion-mnist/solver.prototxt --workers 2");
  app.set_version_flag("--version", CONVOY_VERSION);
  const CLI::Option* completion =
      app.add_flag("--completion", "Print a script that completes commands in bash and zsh");
  app.require_subcommand(0, 1);
  add_json_flag(app);
  for (const Command& command : commands) add_command(app, "convoy", command, arguments);

  std::ranges::for_each(words, respell);
  std::ranges::reverse(words);  // As CLI11 takes them.
  try {
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    return answer("help", app.help());
  } catch (const CLI::CallForVersion&) {
    return answer("version", CONVOY_VERSION);
  } catch (const CLI::ExtrasError& error) {
    throw InputError("{}; {}", error.what(), advice_on_extras(find_choice(app, commands)));
  } catch (const CLI::ParseError& error) {
    throw InputError("{}; see {} --help", error.what(), find_choice(app, commands).words);
  }
  if (*completion) {
    std::vector<Completions> all;
    list_completions(app, "convoy", all);
    return answer("completion", completion_script(all));
  }
  const Choice chosen = find_choice(app, commands);
  if (!chosen.next.empty()) {
    std::vector<std::string_view> names;
    for (const Command& command : chosen.next) {
      if (!command.hidden) names.push_back(command.name);
    }
    throw InputError("give a command: {} or {}; see {} --help", fmt::join(names.begin(), names.end() - 1, ", "),
                     names.back(), chosen.words);
  }
  expect_consistent(arguments.request, *chosen.command);
  expect_consistent(arguments.devices, *chosen.command);
  return Invocation{*chosen.command,
                    std::move(arguments),
                    {{"the version of Convoy", CONVOY_VERSION}, {"the command", chosen.words}},
                    flags_to_share(app)};
}

}  // namespace convoy::cli
