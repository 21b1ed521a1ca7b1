package dev.tenon.system.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.tenon.system.faults.bank.Application;
import dev.tenon.system.faults.bank.Journal.Event;
import dev.tenon.system.faults.bank.PlantedBug;
import dev.tenon.system.faults.bank.Transfer;
import dev.tenon.testkit.Engine;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A short {@code scripts/faults}. Its two halves are one test because starting the servers is most of the cost. */
class FaultRunTest {
    private static final long SEED = 1;

    @Test
    @Timeout(value = 15, unit = TimeUnit.MINUTES)
    void faultsCauseNoViolationAndPlantedBugsDo() throws Exception {
        try (Deployment deployment = FaultRun.deploy(SEED, Engine.MARIADB)) {
            Trial trial = new Trial(deployment);
            trial.awaitService();
            trial.inflictFaults(Duration.ofSeconds(15));
            trial.awaitService();
            Trial.Result honest = trial.audit();
            assertThat(honest.violations()).as("see %s", deployment.directory).isEmpty();
            assertThat(honest.faults()).isGreaterThanOrEqualTo(3);

            for (PlantedBug bug : PlantedBug.values()) {
                deployment.order(bug.name());
            }
            Instant planted = Instant.now();
            deployment.order(Application.WORK);
            await().atMost(Duration.ofMinutes(2)).until(() -> meetsEveryBug(deployment, planted));
            assertThat(trial.audit().violations())
                    .extracting(Violation::rule)
                    .contains(
                            Rule.MONEY_CONSERVED,
                            Rule.ALL_OR_NOTHING,
                            Rule.ROLLBACK_ABSENT,
                            Rule.ACKNOWLEDGED_COMMIT_PRESENT,
                            Rule.NO_OTHER_MESSAGE,
                            Rule.NO_KAFKA_DUPLICATE);
        }
    }

    private static boolean meetsEveryBug(Deployment deployment, Instant since) {
        var finished = deployment.instances.stream()
                .flatMap(instance -> deployment.journal(instance).stream())
                .filter(line -> line.event() == Event.COMMITTED && line.time().isAfter(since))
                .map(line -> Transfer.of(SEED, line.transfer()))
                .toList();
        return finished.stream().anyMatch(one -> one.abandoned() && one.route() == Transfer.Route.XA)
                && finished.stream().anyMatch(one -> one.abandoned() && one.toRocketMq())
                && finished.stream().anyMatch(one -> !one.abandoned() && one.toKafka());
    }
}
