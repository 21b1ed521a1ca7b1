package dev.tenon.system.upgrade;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.system.upgrade.StoredWork.Stage;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Upgrades each stored cluster to this tree's code. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.system.upgrade.ReleaseSample#all")
@EnabledOnOs(value = OS.LINUX, disabledReason = "The members need loopback addresses of their own.")
class UpgradeTest {
    /** The shop that takes the load. Nobody serves the stored ones until the applications are upgraded. */
    private static final String BUSY = "busy";

    /** The log is kept short, so that a member that was away catches up by snapshot. */
    private static final String[] FLAGS = {"--peers", MixedReleaseCluster.PEERS, "--limit", "max-log-entries=100"};

    private final ReleaseSample sample;

    @AutoClose
    private final MixedReleaseCluster members = new MixedReleaseCluster();

    UpgradeTest(ReleaseSample sample) throws IOException {
        this.sample = sample;
        sample.unpack(members);
    }

    @Test
    void allMembersAtOnceKeepWhatTheReleaseStored() throws IOException {
        members.startAll(TenonBuild.CURRENT, FLAGS);

        for (int member : MixedReleaseCluster.ALL) {
            sample.assertIsHeldBy(members, member);
        }
        assertThat(members.liveTransactions()).hasSameSizeAs(StoredWork.all());
    }

    @Test
    @Tag("slow")
    @Timeout(value = 15, unit = TimeUnit.MINUTES)
    void nodeByNodeUnderLoadAndThenTheApplications() throws IOException {
        TenonBuild release = TenonBuild.of(sample.release());
        try (ShopServers backends = new ShopServers()) {
            sample.unpack(backends);
            backends.createShop(BUSY);
            members.startAll(release, FLAGS);
            List<String> committed = new ArrayList<>();
            try (ShopProcess old = new ShopProcess(release, members, backends)) {
                old.order("serve", BUSY);
                for (Mode mode : Mode.values()) {
                    for (String decision : List.of("commit", "rollback")) {
                        old.begin(BUSY, mode, spanning(decision, mode));
                    }
                }
                old.order("work", BUSY, "old");
                upgradeMembers(release, old);
                for (int member : MixedReleaseCluster.ALL) {
                    sample.assertIsHeldBy(members, member);
                }

                try (ShopProcess upgraded = new ShopProcess(TenonBuild.CURRENT, members, backends)) {
                    upgraded.order("serve", BUSY);
                    upgraded.order("work", BUSY, "upgraded");
                    upgraded.awaitMoreCommits(10);
                    old.order("rest");
                    // What the old instance began before the upgrade is finished by the upgraded one.
                    old.order("withdraw", BUSY);
                    for (Mode mode : Mode.values()) {
                        for (String decision : List.of("commit", "rollback")) {
                            old.order(decision, spanning(decision, mode));
                        }
                    }
                    committed.addAll(old.committed());
                    old.close();

                    replaceADisk(upgraded);
                    settleStoredWork(upgraded, backends);
                    upgraded.order("rest");
                    MixedReleaseCluster.eventually()
                            .untilAsserted(
                                    () -> assertThat(members.liveTransactions()).isEmpty());
                    committed.addAll(upgraded.committed());
                }
            }
            assertExactlyTheCommittedWorkTookEffect(backends, committed);
        }
    }

    /** Each build leads the other, and sends it a snapshot. */
    private void upgradeMembers(TenonBuild release, ShopProcess load) {
        restart(1, TenonBuild.CURRENT, 2, load);
        restart(3, release, 1, load);
        restart(2, TenonBuild.CURRENT, 3, load);
        restart(3, TenonBuild.CURRENT, 1, load);
    }

    /** Stops the member while it leads, and starts it when {@code leader} has trimmed the entries that it lacks. */
    private void restart(int member, TenonBuild build, int leader, ShopProcess load) {
        members.lead(member);
        load.awaitMoreCommits(5);
        members.stop(member);
        // A log is trimmed in whole segments, and a new term starts one.
        for (int other : MixedReleaseCluster.ALL) {
            if (other != member && other != leader) {
                members.lead(other);
                load.awaitMoreCommits(2);
            }
        }
        members.lead(leader);
        members.awaitMoreEntries(250);
        members.start(member, build, FLAGS);
        members.awaitReady(member);
        members.process(member).awaitLine("successfully install the entire snapshot");
    }

    /** The first member has the seat of a founder, or of a single node. Afterwards the majority needs its successor. */
    private void replaceADisk(ShopProcess load) throws IOException {
        members.stop(1);
        members.wipe(1);
        members.start(1, TenonBuild.CURRENT, FLAGS);
        members.awaitReady(1);
        members.stop(2);
        load.awaitMoreCommits(5);
        sample.assertIsHeldBy(members, 1);
    }

    private void settleStoredWork(ShopProcess upgraded, ShopServers backends) throws IOException {
        for (String shop : StoredWork.SHOPS) {
            backends.database(shop).execute("DELETE FROM obstacle");
            upgraded.order("serve", shop);
        }
        for (StoredWork work : StoredWork.all()) {
            if (work.stage() == Stage.UNDECIDED) {
                members.operate("tx rollback --wait 0", sample.xid(work));
            } else if (work.isParked() && work.mode() == Mode.UNDO_LOG) {
                members.forceRestore(sample.xid(work));
            } else if (work.isParked()) {
                members.operate("tx retry --wait 0", sample.xid(work));
            }
        }
        for (StoredWork work : StoredWork.all()) {
            members.awaitState(sample.xid(work), work.commits() ? "committed" : "rolled-back");
        }
    }

    private static void assertExactlyTheCommittedWorkTookEffect(ShopServers backends, List<String> committed) {
        for (Mode mode : Mode.values()) {
            assertThat(backends.effects(BUSY, mode))
                    .as("the load's effects by %s", mode)
                    .containsExactlyInAnyOrderElementsOf(committed.stream()
                            .filter(work -> !work.startsWith("spanning") || work.equals(spanning("commit", mode)))
                            .toList());
            for (String shop : StoredWork.SHOPS) {
                Stream<String> finished = mode == Mode.UNDO_LOG ? Stream.of(shop + "-committed") : Stream.of();
                Stream<String> settled = StoredWork.in(shop).stream()
                        .filter(work -> work.mode() == mode && work.commits())
                        .map(StoredWork::name);
                assertThat(backends.effects(shop, mode))
                        .as("the effects in %s by %s", shop, mode)
                        .containsExactlyInAnyOrderElementsOf(
                                Stream.concat(finished, settled).toList());
            }
        }
        for (String shop :
                Stream.concat(Stream.of(BUSY), StoredWork.SHOPS.stream()).toList()) {
            for (String table : List.of("tenon_undo", "tenon_tcc_fence", "reservation")) {
                assertThat(backends.database(shop).rows("SELECT * FROM " + table))
                        .as("%s in %s", table, shop)
                        .isEmpty();
            }
        }
        assertThat(backends.database(BUSY).rows("XA RECOVER")).isEmpty();
    }

    /** Work that stays undecided while every member is upgraded. */
    private static String spanning(String decision, Mode mode) {
        return "spanning-" + decision + "-" + mode;
    }
}
