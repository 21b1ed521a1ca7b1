package dev.tenon.system.upgrade;

import dev.tenon.system.upgrade.StoredWork.Stage;
import dev.tenon.testkit.Database;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** Has a release's own jars write its {@link ReleaseSample}s: {@code SampleWriter RELEASE}. See {@code scripts/keep-release}. */
final class SampleWriter {
    private final TenonBuild release;
    private final MixedReleaseCluster members;
    private final ShopServers backends;
    private final Map<String, String> xids = new TreeMap<>();
    private final List<String> commands = new ArrayList<>();

    private SampleWriter(TenonBuild release, MixedReleaseCluster members, ShopServers backends) {
        this.release = release;
        this.members = members;
        this.backends = backends;
    }

    public static void main(String[] arguments) {
        int status = 1;
        try {
            for (ReleaseSample.Origin origin : ReleaseSample.Origin.values()) {
                ReleaseSample sample = new ReleaseSample(arguments[0], origin);
                if (Files.exists(sample.file())) {
                    System.out.println(sample + " is kept: a sample is never written again.");
                    continue;
                }
                try (ShopServers backends = new ShopServers();
                        MixedReleaseCluster members = new MixedReleaseCluster()) {
                    new SampleWriter(TenonBuild.of(sample.release()), members, backends).write(sample);
                }
                System.out.println("Wrote " + sample);
            }
            status = 0;
        } catch (Exception | AssertionError e) {
            System.err.println("A sample could not be written.");
            e.printStackTrace();
        }
        // Clients of the brokers leave threads behind.
        System.exit(status);
    }

    /** A member takes a snapshot when it stops cleanly. */
    private void write(ReleaseSample sample) throws Exception {
        if (sample.origin() == ReleaseSample.Origin.FOUNDED) {
            members.startAll(release, "--peers", MixedReleaseCluster.PEERS);
        } else {
            members.start(1, release);
            members.awaitReady(1);
        }
        try (ShopProcess application = new ShopProcess(release, members, backends)) {
            fill(application, StoredWork.SHOPS.get(0));
            if (sample.origin() == ReleaseSample.Origin.GROWN) {
                grow();
            }
            for (int member : MixedReleaseCluster.ALL) {
                members.stop(member);
                members.start(member, release, "--peers", MixedReleaseCluster.PEERS);
                members.awaitReady(member);
            }
            fill(application, StoredWork.SHOPS.get(1));
        }
        StoredWork.all().forEach(work -> members.awaitState(xid(work.name()), work.state()));
        sample.save(members, backends, xids, commands);
    }

    private void grow() {
        members.stop(1);
        members.start(1, release, "--peers", MixedReleaseCluster.address(1));
        members.awaitReady(1);
        String peers = MixedReleaseCluster.address(1);
        for (int member : List.of(2, 3)) {
            peers += "," + MixedReleaseCluster.address(member);
            members.start(member, release, "--peers", peers);
            members.process(member).awaitLine("To join it");
            members.operate("cluster add", MixedReleaseCluster.address(member));
            members.awaitReady(member);
        }
    }

    private void fill(ShopProcess application, String shop) {
        backends.createShop(shop);
        application.order("serve", shop);
        finishSome(application, shop);
        List<StoredWork> all = StoredWork.in(shop);
        for (StoredWork work : all) {
            xids.put(work.name(), application.begin(shop, work.mode(), work.name()));
        }
        for (StoredWork work : all) {
            if (work.isParked()) {
                obstruct(work);
                application.order(work.commits() ? "commit" : "rollback", work.name());
                members.awaitState(xid(work.name()), "parked");
            }
        }
        application.order("withdraw", shop);
        for (StoredWork work : all) {
            if (work.stage() == Stage.PENDING_COMMIT || work.stage() == Stage.PENDING_ROLLBACK) {
                application.order(work.commits() ? "commit" : "rollback", work.name());
            }
            remember(work.name());
        }
    }

    /** Leaves outcomes, and audit records with and without differences. */
    private void finishSome(ShopProcess application, String shop) {
        String committed = shop + "-committed";
        String abandoned = shop + "-abandoned";
        String restored = shop + "-restored";
        for (String work : List.of(committed, abandoned, restored)) {
            xids.put(work, application.begin(shop, Mode.UNDO_LOG, work));
        }
        application.order("commit", committed);
        members.awaitState(xid(committed), "committed");
        members.operate("tx rollback --wait 1m --note", "Größe: it hung", xid(abandoned));
        writeOutside(shop, restored);
        application.order("rollback", restored);
        members.awaitState(xid(restored), "parked");
        members.forceRestore(xid(restored));
        for (String work : List.of(committed, abandoned, restored)) {
            remember(work);
            commands.add("audit --xid " + xid(work));
        }
    }

    private String xid(String work) {
        return Objects.requireNonNull(xids.get(work));
    }

    private void remember(String work) {
        commands.add("tx list --key " + work);
        commands.add("tx show " + xid(work));
    }

    private void obstruct(StoredWork work) {
        String topic = Shop.topic(work.shop(), true);
        switch (work.mode()) {
            case UNDO_LOG -> writeOutside(work.shop(), work.name());
            case TCC, SAGA ->
                backends.database(work.shop()).execute("INSERT INTO obstacle VALUES ('" + work.name() + "')");
            case ROCKETMQ -> backends.rocketMq.admin().deleteTopic(topic);
            case KAFKA -> backends.kafka.configureTopic(topic, "max.message.bytes", "10");
            case XA -> throw new IllegalArgumentException("XA branches do not park.");
        }
    }

    private void writeOutside(String shop, String work) {
        Database database = backends.database(shop);
        // By its key, because a scan would wait for the rows of the prepared XA branches.
        String id = database.rows("SELECT id FROM effect WHERE work = '" + work + "'")
                .get(0)
                .get(0);
        database.execute("UPDATE effect SET remark = 'outside' WHERE id = '" + id + "'");
    }
}
