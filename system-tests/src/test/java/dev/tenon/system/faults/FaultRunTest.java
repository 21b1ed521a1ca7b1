package dev.tenon.system.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.tenon.system.faults.bank.BankApplication;
import dev.tenon.system.faults.bank.Journal.Event;
import dev.tenon.system.faults.bank.PlantedBug;
import dev.tenon.system.faults.bank.Transfer;
import dev.tenon.system.faults.bank.TransferFeed;
import dev.tenon.testkit.Engine;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A short {@code scripts/faults}. Its parts are one test because starting the servers is most of the cost. */
@Tag("slow")
class FaultRunTest {
    private static final long SEED = 1;
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    @Test
    @Timeout(value = 15, unit = TimeUnit.MINUTES)
    void faultsCauseNoViolationAndPlantedBugsDo() throws Exception {
        try (Deployment deployment = FaultRun.deploy(SEED, Engine.MARIADB)) {
            FaultTrial trial = new FaultTrial(deployment);
            faultsCauseNoViolation(deployment, trial);
            bugsInTheBankAreCaught(deployment, trial);
            deployment.order(BankApplication.WORK);
            assertCaught(trial, PlantedBug.LOST_LOG, Invariant.DECISION_NEVER_CHANGES, Invariant.DECISION_AS_TOLD);
            assertCaught(trial, PlantedBug.EARLY_EXPIRY, Invariant.DECISION_KEPT);
            assertCaught(trial, PlantedBug.SECOND_LEADER, Invariant.ONE_LEADER);
        }
    }

    private static void faultsCauseNoViolation(Deployment deployment, FaultTrial trial) {
        trial.startOutsideWrites();
        trial.awaitService();
        // Each round strikes every tier at least once. The coordinators get a wipe, a replacement and an outage.
        for (int round = 0; round < 3; round++) {
            trial.inflictFaults(Duration.ofSeconds(4));
        }
        trial.awaitService();
        await().atMost(PATIENCE).until(() -> trial.parkedBranches() > 0);
        FaultTrial.Result honest = trial.audit();
        assertThat(honest.violations()).as("see %s", deployment.directory).isEmpty();
        assertThat(honest.faults()).isGreaterThanOrEqualTo(9);
        assertThat(honest.tally().wipes()).isPositive();
        assertThat(honest.tally().membershipChanges()).isGreaterThanOrEqualTo(2);
        assertThat(honest.stepKills()).isNotEmpty();
        assertThat(honest.decidedLocally(true)).isNotEmpty();
        assertThat(honest.decidedLocally(false)).isNotEmpty();
        assertThat(honest.count(Event.OTHERS_COMMITTED)).isPositive();
        assertThat(honest.count(Event.READ)).isPositive();
        assertThat(honest.count(Event.SAW)).isPositive();
        assertThat(honest.evidence().deliveries().values()).noneMatch(List::isEmpty);
    }

    private static void bugsInTheBankAreCaught(Deployment deployment, FaultTrial trial) {
        EnumSet.range(PlantedBug.LOST_ROLLBACK, PlantedBug.BLIND_UNDO).forEach(trial::plant);
        Instant planted = Instant.now();
        int parked = trial.parkedBranches();
        deployment.order(BankApplication.WORK);
        trial.startOutsideWrites();
        await().atMost(PATIENCE)
                .pollInterval(Duration.ofMillis(500))
                .until(() -> trial.parkedBranches() > parked && meetsEveryBug(deployment, planted));
        assertThat(trial.audit().violations())
                .extracting(Violation::rule)
                .contains(
                        Invariant.MONEY_CONSERVED,
                        Invariant.ALL_OR_NOTHING,
                        Invariant.ROLLBACK_ABSENT,
                        Invariant.ACKNOWLEDGED_COMMIT_PRESENT,
                        Invariant.NO_OTHER_MESSAGE,
                        Invariant.NO_KAFKA_DUPLICATE,
                        Invariant.NO_DIRTY_READ,
                        Invariant.NO_UNDONE_READ,
                        Invariant.OUTSIDE_WRITE_KEPT);
    }

    private static void assertCaught(FaultTrial trial, PlantedBug bug, Invariant... rules) {
        Map<Invariant, Long> before = new EnumMap<>(Invariant.class);
        List.of(rules).forEach(rule -> before.put(rule, count(trial.auditCluster(), rule)));
        trial.plant(bug);
        await().atMost(PATIENCE).pollInterval(Duration.ofMillis(500)).untilAsserted(() -> {
            List<Violation> after = trial.auditCluster();
            before.forEach((rule, count) ->
                    assertThat(count(after, rule)).as("%s after %s", rule, bug).isGreaterThan(count));
        });
    }

    private static long count(List<Violation> violations, Invariant rule) {
        return violations.stream().filter(violation -> violation.rule() == rule).count();
    }

    private static boolean meetsEveryBug(Deployment deployment, Instant since) {
        List<Transfer> finished = transfers(deployment, Event.COMMITTED, since);
        return finished.stream().anyMatch(one -> one.abandoned() && one.route() == Transfer.Route.XA)
                && finished.stream()
                        .anyMatch(one -> one.abandoned() && one.feeds().contains(TransferFeed.ROCKETMQ))
                && finished.stream()
                        .anyMatch(one -> !one.abandoned() && one.feeds().contains(TransferFeed.KAFKA))
                && transfers(deployment, Event.READ, since).stream().anyMatch(Transfer::abandoned)
                && deployment.journals().stream()
                        .filter(line -> line.event() == Event.SAW && line.time().isAfter(since))
                        .filter(line ->
                                Transfer.of(SEED, Long.parseLong(line.detail())).abandoned())
                        .map(line -> Transfer.of(SEED, line.transfer()))
                        .anyMatch(reader -> !reader.abandoned() && finished.contains(reader));
    }

    private static List<Transfer> transfers(Deployment deployment, Event event, Instant since) {
        return deployment.journals().stream()
                .filter(line -> line.event() == event && line.time().isAfter(since))
                .map(line -> Transfer.of(SEED, line.transfer()))
                .toList();
    }
}
