package dev.tenon.bench;

import dev.tenon.testkit.Engine;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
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

    private static final int UNSOUND = 1;
    private static final int INCOMPLETE = 3;

    /** The difference is smaller than the machine's noise, which many short turns even out best. */
    private static final int PASSTHROUGH_SLICES = 4;

    @Parameters(
            paramLabel = "WORKLOAD[:DATABASE]",
            arity = "1..*",
            description = "transfer, services, wide, both-ways, hot, hot-both-ways, hot-explicit, tuned-driver,"
                    + " manual-commit, orm, message, passthrough, coordinator, cluster, crowd; or footprint alone.",
            showDefaultValue = CommandLine.Help.Visibility.NEVER)
    private List<Workload> workloads = new ArrayList<>();

    @Option(names = "--database", description = "For workloads that name none: mariadb, mysql or postgresql.")
    private Engine engine = Engine.MARIADB;

    @Option(names = "--distant", description = "Three nodes, and 1 ms each way on every link.")
    private boolean distant;

    @Option(names = "--ratios-only", description = "Leaves out the contenders that no ratio needs.")
    private boolean ratiosOnly;

    @Option(names = "--runs", description = "Whole runs, each with fresh processes.")
    private int runs = 3;

    @Option(names = "--rounds", description = "Turns for each contender, in each run of a workload.")
    private int rounds = 4;

    @Option(names = "--seconds", description = "The length of a turn.")
    private double seconds = 1.5;

    @Option(names = "--min-warm-up", paramLabel = "SECONDS", description = "For each contender and workload.")
    private int minWarmUp = 0;

    @Option(names = "--max-warm-up", paramLabel = "SECONDS", description = "For each contender and workload.")
    private int maxWarmUp = 180;

    @Option(
            names = "--baseline",
            paramLabel = "DIR",
            description = "For orm: a built source tree of another version of Tenon, which then takes part too.",
            showDefaultValue = CommandLine.Help.Visibility.NEVER)
    private @Nullable Path baseline;

    @Option(
            names = "--profile",
            paramLabel = "DIR",
            description = "Saves flight recordings of Tenon's JVMs there, from one more turn of each workload.",
            showDefaultValue = CommandLine.Help.Visibility.NEVER)
    private @Nullable Path profiles;

    @Option(
            names = "-D",
            paramLabel = "NAME=VALUE",
            description = "A system property for applications and coordinators, such as a Seata setting.")
    private Map<String, String> properties = new HashMap<>();

    @Option(names = "-J", paramLabel = "OPTION", description = "A JVM option for applications and coordinators.")
    private List<String> jvmOptions = new ArrayList<>();

    @Option(names = "--help", usageHelp = true, description = "Shows this text.")
    boolean help;

    private final Report report = new Report();
    private final long startNanos = System.nanoTime();

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new Bench())
                .registerConverter(Workload.class, Workload::parse)
                .registerConverter(Engine.class, Workload::engine)
                .execute(arguments));
    }

    @Override
    public Integer call() throws Exception {
        if (runs < 1 || rounds < 1 || !(seconds >= 0.1) || minWarmUp > maxWarmUp) {
            return refuse(
                    "--runs and --rounds must be positive, --seconds at least 0.1, and --min-warm-up at most --max-warm-up.");
        }
        if (baseline != null && (ratiosOnly || !includes(Workload.Kind.ORM))) {
            return refuse("--baseline is only for the orm workload, without --ratios-only.");
        }
        if (Set.copyOf(workloads).size() < workloads.size()
                || (includes(Workload.Kind.FOOTPRINT) && workloads.size() > 1)) {
            return refuse("Name each workload once, and footprint alone.");
        }
        if (NetworkInterface.networkInterfaces()
                .anyMatch(link -> !link.getName().equals("lo"))) {
            return refuse("Seata listens on every interface. Use scripts/bench, which leaves it only loopback.");
        }
        if (distant) {
            DelayLine.install(Duration.ofMillis(1));
        }
        if (includes(Workload.Kind.FOOTPRINT)) {
            Footprint.report(runs);
            return 0;
        }
        properties.forEach((name, value) -> jvmOptions.add("-D" + name + "=" + value));
        Set<Integer> troubles = new TreeSet<>();
        for (int run = 1; run <= runs; run++) {
            Iterator<Workload> remaining = workloads.iterator();
            while (remaining.hasNext()) {
                runUntilTrouble(run, remaining).ifPresent(troubles::add);
            }
            System.out.println("\nAfter run " + run + " of " + runs + ", at " + elapsed() + ":");
            report.print();
        }
        report.printFirstRatio();
        return troubles.stream().findFirst().orElse(0);
    }

    /** What a failed workload leaves in the shared processes must not reach the next, so trouble ends them. */
    private Optional<Integer> runUntilTrouble(int run, Iterator<Workload> remaining) {
        try (Stage shared = new Stage(jvmOptions)) {
            while (remaining.hasNext()) {
                Workload workload = remaining.next();
                System.out.println("\nRun " + run + ", " + workload + ", at " + elapsed());
                if (!contest(shared, workload)) {
                    return Optional.of(UNSOUND);
                }
            }
            return Optional.empty();
        } catch (Exception e) {
            e.printStackTrace();
            return Optional.of(INCOMPLETE);
        }
    }

    /** Returns whether the audits passed. Only then do the figures count. */
    private boolean contest(Stage shared, Workload workload) throws Exception {
        try (Stage own = new Stage(jvmOptions)) {
            Lineup lineup = new Lineups(
                            shared, own, Objects.requireNonNullElse(workload.engine(), engine), distant ? 3 : 1)
                    .of(workload.kind(), baseline == null ? null : TenonVersion.builtIn(baseline));
            Contest contest = new Contest(ratiosOnly ? lineup.withOthers(List.of()) : lineup);
            contest.warmUp(Duration.ofSeconds(minWarmUp), Duration.ofSeconds(maxWarmUp));
            int slices = workload.kind() == Workload.Kind.PASSTHROUGH ? PASSTHROUGH_SLICES : 1;
            Report.Result result =
                    contest.measure(rounds * slices, Duration.ofMillis(Math.round(seconds * 1000 / slices)));
            result.scores()
                    .forEach(
                            (name, score) -> System.out.println(name + ": " + Math.round(score.perSecond()) + " tx/s"));
            if (profiles != null) {
                contest.profile(Files.createDirectories(profiles)
                        .toAbsolutePath()
                        .resolve(workload.toString().replace(':', '-')));
            }
            boolean sound = contest.audit();
            if (sound) {
                report.add(workload, result);
            }
            return sound;
        }
    }

    private boolean includes(Workload.Kind kind) {
        return workloads.stream().anyMatch(workload -> workload.kind() == kind);
    }

    private String elapsed() {
        return Duration.ofNanos(System.nanoTime() - startNanos).toSeconds() + " s";
    }

    private static int refuse(String reason) {
        System.err.println(reason);
        return CommandLine.ExitCode.USAGE;
    }
}
