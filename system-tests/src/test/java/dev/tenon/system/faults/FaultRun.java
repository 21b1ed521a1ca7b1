package dev.tenon.system.faults;

import dev.tenon.system.faults.bank.PlantedBug;
import dev.tenon.testkit.Engine;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "scripts/faults",
        sortOptions = false,
        description =
                "Runs transfers while it kills, pauses, partitions, wipes and replaces processes. Then it audits.",
        exitCodeOnExecutionException = 3)
final class FaultRun implements Callable<Integer> {
    @Option(names = "--seconds", paramLabel = "N", description = "How long faults go on. Default: ${DEFAULT-VALUE}")
    int seconds = 60;

    @Option(names = "--seed", paramLabel = "S", description = "Decides the transfers and the faults. Default: random")
    long seed = ThreadLocalRandom.current().nextInt(1_000_000);

    @Option(names = "--mysql", description = "Use MySQL in place of MariaDB.")
    boolean mySql;

    @Option(
            names = "--plant",
            paramLabel = "BUG",
            split = ",",
            description = "Plant a bug before the faults, to see the audit fail: ${COMPLETION-CANDIDATES}")
    List<PlantedBug> bugs = List.of();

    @Option(names = "--help", usageHelp = true, description = "Show this help.")
    boolean help;

    @CommandLine.Spec
    CommandLine.Model.CommandSpec spec;

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new FaultRun())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .execute(arguments));
    }

    /** The log is kept short, so that a coordinator that was away has to catch up by snapshot. */
    static Deployment deploy(long seed, Engine mySqlFamily) throws Exception {
        return new Deployment("faults", seed, mySqlFamily, "--limit", "max-log-entries=1000");
    }

    @Override
    public Integer call() throws Exception {
        if (seconds < 0) {
            throw new CommandLine.ParameterException(spec.commandLine(), "--seconds cannot be negative.");
        }
        System.out.println("Starting the servers for seed " + seed);
        FaultTrial.Result result;
        try (Deployment deployment = deploy(seed, mySql ? Engine.MYSQL : Engine.MARIADB)) {
            FaultTrial trial = new FaultTrial(deployment);
            trial.startOutsideWrites();
            bugs.forEach(trial::plant);
            trial.awaitService();
            trial.inflictFaults(Duration.ofSeconds(seconds));
            trial.awaitService();
            result = trial.audit();
        }
        System.out.println(result.summary());
        return result.violations().isEmpty() ? 0 : 1;
    }
}
