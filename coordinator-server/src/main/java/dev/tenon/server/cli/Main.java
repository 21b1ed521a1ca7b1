package dev.tenon.server.cli;

import dev.tenon.proto.internal.Address;
import dev.tenon.server.internal.Node;
import java.time.Duration;
import java.util.function.Function;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;

/** The entry point of tenon.jar. */
@Command(
        name = "tenon",
        description = "Runs and operates a Tenon coordinator.",
        subcommands = {ServerCommand.class})
public final class Main {
    @CommandLine.Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = CommandLine.ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    private Main() {}

    public static void main(String[] arguments) {
        ProcessSetup.apply();
        System.exit(new CommandLine(new Main())
                .registerConverter(Address.class, converter(Address::parse))
                .registerConverter(Duration.class, converter(Durations::parse))
                .setExpandAtFiles(false)
                .setParameterExceptionHandler((problem, unused) -> {
                    CommandLine command = problem.getCommandLine();
                    command.getErr().println(problem.getMessage());
                    if (!CommandLine.UnmatchedArgumentException.printSuggestions(problem, command.getErr())) {
                        command.getErr()
                                .println("See '" + command.getCommandSpec().qualifiedName() + " --help'.");
                    }
                    return ExitCode.USAGE;
                })
                .setExecutionExceptionHandler((failure, command, unused) -> {
                    command.getErr().println(Node.describe(failure));
                    return ExitCode.SOFTWARE;
                })
                .execute(arguments));
    }

    private static <T> CommandLine.ITypeConverter<T> converter(Function<String, T> parser) {
        return text -> {
            try {
                return parser.apply(text);
            } catch (IllegalArgumentException e) {
                throw new CommandLine.TypeConversionException(e.getMessage());
            }
        };
    }
}
