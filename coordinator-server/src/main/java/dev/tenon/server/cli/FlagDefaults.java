package dev.tenon.server.cli;

import dev.tenon.server.internal.config.SettingsReader;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;

/** Gives the flags that are settings their values from the environment and the settings file. */
final class FlagDefaults implements CommandLine.IDefaultValueProvider {
    static final String CONFIG_FLAG = "--config";

    /** One file may serve a coordinator and the commands that operate it. */
    private static final Set<String> OUTSIDE_SERVER =
            Set.of("admin", "operator", "operator-token-file", "tls-ca", "data");

    private final CommandSpec server;
    private final List<String> arguments;
    private final SettingsReader settings;

    FlagDefaults(CommandSpec server, List<String> arguments, Map<String, String> environment) {
        this.server = server;
        this.arguments = arguments;
        Set<String> keys = new HashSet<>(OUTSIDE_SERVER);
        server.options().stream()
                .filter(option -> !option.inherited() && !key(option).equals("check"))
                .map(FlagDefaults::key)
                .forEach(keys::add);
        String given = given(CONFIG_FLAG, arguments);
        String file = given != null
                ? given
                : environment.getOrDefault(SettingsReader.FILE_VARIABLE, "").strip();
        settings = new SettingsReader(keys, environment, file.isEmpty() ? null : Path.of(file));
    }

    @Override
    public @Nullable String defaultValue(ArgSpec argument) {
        SettingsReader.Value value = value(argument);
        return value == null ? null : value.text();
    }

    /** Where a rejected value was set, to go before the message; empty for the command line. */
    String sourceOf(ParameterException problem) {
        SettingsReader.Value value = value(problem.getArgSpec());
        return value == null ? "" : value.source() + ": ";
    }

    private SettingsReader.@Nullable Value value(@Nullable ArgSpec argument) {
        return argument instanceof OptionSpec option
                        && (server.equals(option.command()) || OUTSIDE_SERVER.contains(key(option)))
                        && given(option.longestName(), arguments) == null
                ? settings.get(key(option))
                : null;
    }

    /** The file must be read before the command line is parsed, as it supplies the defaults for that. */
    private static @Nullable String given(String flag, List<String> arguments) {
        for (int i = 0; i < arguments.size(); i++) {
            if (arguments.get(i).equals(flag)) {
                return i + 1 < arguments.size() ? arguments.get(i + 1) : "";
            }
            if (arguments.get(i).startsWith(flag + "=")) {
                return arguments.get(i).substring(flag.length() + 1);
            }
        }
        return null;
    }

    private static String key(OptionSpec option) {
        return option.longestName().substring("--".length());
    }
}
