package dev.tenon.bench;

import dev.tenon.testkit.Engine;
import java.io.IOException;
import java.net.NetworkInterface;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The program behind {@code scripts/bench}. */
@Command(
        name = "scripts/bench",
        description = "Measures Tenon beside a peer. See docs/performance.md.",
        showDefaultValues = true,
        exitCodeOnExecutionException = 3)
public final class Bench implements Callable<Integer> {
    enum Workload {
        COORDINATOR,
        CLUSTER,
        TRANSFER,
        HOT,
        ORM,
        MESSAGE,
        PASSTHROUGH,
        CROWD,
        FOOTPRINT
    }

    @Parameters(
            paramLabel = "WORKLOAD",
            description = "${COMPLETION-CANDIDATES}, in any letter case.",
            showDefaultValue = CommandLine.Help.Visibility.NEVER)
    private Workload workload = Workload.COORDINATOR;

    @Option(names = "--database", description = "MARIADB, MYSQL or POSTGRESQL.")
    private Engine engine = Engine.MARIADB;

    @Option(names = "--distant", description = "Three nodes, and 1 ms each way on every link.")
    private boolean distant;

    @Option(names = "--rounds", description = "Turns for each contender and number of threads.")
    private int rounds = 3;

    @Option(names = "--seconds", description = "The length of a turn.")
    private int seconds = 5;

    @Option(
            names = "--warm-up",
            paramLabel = "TURNS",
            description = "The most turns at each number of threads. Default: 60, and 8 for ORM.",
            showDefaultValue = CommandLine.Help.Visibility.NEVER)
    private @Nullable Integer warmingTurns;

    @Option(
            names = "--baseline",
            paramLabel = "DIR",
            description = "For ORM: a built source tree of another version of Tenon, which then takes part too.",
            showDefaultValue = CommandLine.Help.Visibility.NEVER)
    private @Nullable Path baseline;

    @Option(
            names = "-D",
            paramLabel = "NAME=VALUE",
            description = "A system property for the applications, such as a Seata setting.")
    private Map<String, String> properties = new HashMap<>();

    @Option(names = "--help", usageHelp = true, description = "Shows this text.")
    boolean help;

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new Bench())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .execute(arguments));
    }

    @Override
    public Integer call() throws Exception {
        if (rounds < 1 || seconds < 1 || engine == Engine.H2) {
            return refuse("--rounds and --seconds must be positive, and --database cannot be H2.");
        }
        if (baseline != null && workload != Workload.ORM) {
            return refuse("--baseline is only for the ORM workload.");
        }
        if (NetworkInterface.networkInterfaces()
                .anyMatch(link -> !link.getName().equals("lo"))) {
            return refuse("Seata listens on every interface. Use scripts/bench, which leaves it only loopback.");
        }
        if (distant) {
            DelayLine.install(Duration.ofMillis(1));
        }
        if (workload == Workload.FOOTPRINT) {
            Footprint.report(rounds);
            return 0;
        }
        try (Stage stage = new Stage()) {
            Contest contest = new Contest(lineup(new Lineups(stage, engine, distant ? 3 : 1, properties)));
            contest.warmUp(Objects.requireNonNullElse(warmingTurns, workload == Workload.ORM ? 8 : 60));
            contest.measure(rounds, Duration.ofSeconds(seconds));
            return contest.report() ? 0 : 1;
        }
    }

    private Lineup lineup(Lineups lineups) throws IOException {
        return switch (workload) {
            case COORDINATOR -> lineups.coordinator();
            case CLUSTER -> lineups.cluster();
            case TRANSFER -> lineups.transfer();
            case HOT -> lineups.hot();
            case ORM -> lineups.orm(baseline == null ? null : TenonVersion.builtIn(baseline));
            case MESSAGE -> lineups.message();
            case PASSTHROUGH -> lineups.passthrough();
            case CROWD -> lineups.crowd();
            case FOOTPRINT -> throw new IllegalArgumentException("It has no load to line up for.");
        };
    }

    private static int refuse(String reason) {
        System.err.println(reason);
        return CommandLine.ExitCode.USAGE;
    }
}
