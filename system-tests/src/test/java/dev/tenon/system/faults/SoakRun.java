package dev.tenon.system.faults;

import static java.util.stream.Collectors.joining;

import dev.tenon.system.faults.Deployment.Store;
import dev.tenon.system.faults.bank.Journal;
import dev.tenon.testkit.Engine;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "scripts/soak",
        description = "Checks a coordinator's capacity, then that heap, disk and undo tables level off under load.",
        exitCodeOnExecutionException = 3)
final class SoakRun implements Callable<Integer> {
    private static final int SHORTEST_SECONDS = 120;
    private static final int READINGS = 30;
    private static final int SYNTHETIC_PER_ROUND = 100;
    private static final int ROUND_MILLIS = 100;

    @Option(
            names = "--seconds",
            paramLabel = "N",
            description = "How long the load goes on; 0 checks only the capacity. Default: ${DEFAULT-VALUE}")
    int seconds = 600;

    @Option(names = "--help", usageHelp = true, description = "Show this help.")
    boolean help;

    @CommandLine.Spec
    CommandLine.Model.CommandSpec spec;

    private final AtomicLong synthetic = new AtomicLong();
    private final List<Violation> violations = new ArrayList<>();

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new SoakRun()).execute(arguments));
    }

    @Override
    public Integer call() throws Exception {
        if (seconds != 0 && seconds < SHORTEST_SECONDS) {
            throw new CommandLine.ParameterException(
                    spec.commandLine(),
                    "--seconds must be 0 or at least " + SHORTEST_SECONDS + ", to get past warm-up.");
        }
        violations.addAll(CapacityCheck.check());
        long transfers = seconds == 0 ? 0 : soak();
        violations.stream().limit(20).forEach(System.out::println);
        System.out.println(transfers + " transfers, " + synthetic + " synthetic transactions, " + violations.size()
                + " violations");
        return violations.isEmpty() ? 0 : 1;
    }

    /** Outcomes and log entries are kept briefly, so that the steady state comes within minutes. */
    private long soak() throws Exception {
        try (Deployment deployment = new Deployment(
                "soak", 1, Engine.MARIADB, "--outcome-retention", "10s", "--limit", "max-log-entries=2000")) {
            FaultTrial trial = new FaultTrial(deployment);
            trial.awaitService();
            Instant end = Instant.now().plusSeconds(seconds);
            CompletableFuture<?> load = Deployment.inBackground(() -> addLoad(deployment.coordinators, end));
            List<SoakGauge> gauges = gauges(deployment);
            watch(deployment, gauges, end);
            load.join();
            trial.awaitService();
            FaultTrial.Result result = trial.audit();
            violations.addAll(result.violations());

            System.out.printf("%-28s %16s  %16s  %16s%n", "", "first third", "second third", "last third");
            for (SoakGauge gauge : gauges) {
                System.out.println(gauge);
                if (!gauge.isLevel()) {
                    violations.add(new Violation(Invariant.LEVELS_OFF, gauge.name() + " keeps growing"));
                }
            }
            return result.count(Journal.Event.BEGUN);
        }
    }

    private long addLoad(CoordinatorCluster coordinators, Instant end) {
        return coordinators.ask(leader -> {
            SyntheticLoad.serve(leader);
            while (FaultScheduler.pause(ROUND_MILLIS, end)) {
                synthetic.addAndGet(SyntheticLoad.commit(
                        leader, SyntheticLoad.begin(leader, SYNTHETIC_PER_ROUND, Duration.ofSeconds(10))));
                SyntheticLoad.finish(leader);
            }
            // Long enough for what a change of leader left open to time out.
            for (Instant drained = Instant.now().plusSeconds(12); FaultScheduler.pause(ROUND_MILLIS, drained); ) {
                leader.census();
                SyntheticLoad.finish(leader);
            }
            return synthetic.get();
        });
    }

    private static List<SoakGauge> gauges(Deployment deployment) {
        List<SoakGauge> gauges = new ArrayList<>();
        for (TenonProcess member : deployment.members()) {
            gauges.add(new SoakGauge(member.name() + " heap, MB", 2, () -> ProcessFootprint.heap(member.process())));
        }
        for (String name : CoordinatorCluster.NAMES) {
            gauges.add(new SoakGauge(
                    name + " disk, MB", 8, () -> ProcessFootprint.disk(deployment.coordinators.dataOf(name))));
        }
        for (Store store : deployment.stores) {
            gauges.add(new SoakGauge(store.name() + " undo rows", 100, () ->
                    (double) store.database().number("SELECT COUNT(*) FROM tenon_undo")));
        }
        return gauges;
    }

    private void watch(Deployment deployment, List<SoakGauge> gauges, Instant end) throws Exception {
        try (PrintWriter table =
                new PrintWriter(Files.newBufferedWriter(deployment.directory.resolve("readings.tsv")))) {
            table.println("time\t" + gauges.stream().map(SoakGauge::name).collect(joining("\t")));
            for (int left = READINGS; left > 0; left--) {
                table.print(Instant.now());
                for (SoakGauge gauge : gauges) {
                    table.printf("\t%.1f", gauge.read());
                }
                table.println();
                table.flush();
                FaultScheduler.pause(Duration.between(Instant.now(), end).toMillis() / left, end);
            }
        }
    }
}
