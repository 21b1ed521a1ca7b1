package dev.tenon.server.internal.core;

import static dev.tenon.proto.internal.Wire.Decision.COMMITTED;
import static dev.tenon.proto.internal.Wire.Decision.ROLLED_BACK;
import static dev.tenon.proto.internal.Wire.Decision.UNDECIDED;
import static dev.tenon.server.internal.core.Requests.message;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** The databases and brokers, what each transaction did, and the checks of the promises against them. */
final class SimulatedWorld {
    static final List<String> DATABASES = List.of("left", "right");

    /** Stands for an XA database: its rows count as unseen until phase two has removed their undo records. */
    static final String HIDING = "right";

    /** What the clients must do. A test drops each in turn, to show that the audit notices. */
    enum Rule {
        READS_ARE_REPORTED,
        DECIDER_RESPECTS_LOCKS,
        DECIDER_COMMITS_LAST,
        LOOK_WAITS
    }

    /** The row that a decider has inserted. */
    static final class Marker {
        final RawXid xid;
        final long id;
        boolean open = true;
        boolean committed;
        boolean deleted;

        /** Its caller was told to go on without it. */
        boolean refused;

        Marker(RawXid xid, long id) {
            this.xid = xid;
            this.id = id;
        }
    }

    /** A write by a branch or, with no xid, by an outsider. */
    record Write(RawXid xid, long id, Row row) {}

    /** A transaction has been told what a read found, and that included this write of another. */
    record Seen(RawXid reader, Write write) {}

    record Sent(RawXid xid, String resource, String lane, String body, int position) {}

    /** Its value is the list of the writes that it holds. */
    static final class Row {
        final String database;
        final String key;
        final List<Write> writes = new ArrayList<>();

        /** The write of the local transaction that holds the database's lock. */
        Write uncommitted;

        Row(String database, String key) {
            this.database = database;
            this.key = key;
        }
    }

    final List<Row> rows = new ArrayList<>();
    final Map<Long, Write> undoRecords = new HashMap<>();
    final List<Write> written = new ArrayList<>();
    final Map<String, Sent> attempted = new HashMap<>();

    /** The sends that returned normally. */
    final Map<String, Sent> sent = new LinkedHashMap<>();

    final List<String> delivered = new ArrayList<>();
    final Set<Write> keptByOperator = new HashSet<>();
    final List<Seen> seen = new ArrayList<>();

    final Map<Long, Marker> markers = new LinkedHashMap<>();
    final Set<SimulatedDecidingCommit.Step> crashes = EnumSet.noneOf(SimulatedDecidingCommit.Step.class);

    /** Null if all are kept. */
    Rule dropped;

    final Set<RawXid> begun = new HashSet<>();

    /** Writes that a commit would count on, and that have not committed locally. */
    final Map<Long, Write> registeredOnly = new HashMap<>();

    long kafkaMarker;

    private final Map<RawXid, Wire.Decision> heard = new HashMap<>();
    private final Set<Write> ofDeciders = new HashSet<>();
    private final SimulatedCluster cluster;

    SimulatedWorld(SimulatedCluster cluster) {
        this.cluster = cluster;
        DATABASES.forEach(database -> IntStream.range(0, 4).forEach(key -> rows.add(new Row(database, "" + key))));
    }

    boolean keeps(Rule rule) {
        return rule != dropped;
    }

    Wire.Decision decision(RawXid xid) {
        return cluster.replicas.leader.state().verdict(xid).getDecision();
    }

    void hear(RawXid xid, Wire.Decision decision) {
        if (decision != UNDECIDED) {
            assertThat(heard.computeIfAbsent(xid, unused -> decision))
                    .as("P1: one decision for %s", xid)
                    .isEqualTo(decision);
        }
    }

    void commitLocally(Write write, boolean withUndoRecord) {
        for (Write earlier : write.row().writes) {
            if (earlier.xid() != null
                    && !earlier.xid().equals(write.xid())
                    && !keptByOperator.contains(earlier)
                    && !ofDeciders.contains(earlier)) {
                assertThat(decision(earlier.xid()))
                        .as("P5: the earlier writer of a row that another commits to")
                        .isEqualTo(COMMITTED);
            }
        }
        if (withUndoRecord) {
            undoRecords.put(write.id(), write);
        } else {
            ofDeciders.add(write);
        }
        apply(write);
    }

    void apply(Write write) {
        write.row().writes.add(write);
        write.row().uncommitted = null;
        written.add(write);
    }

    void deliver(String body) {
        assertThat(decision(attempted.get(body).xid()))
                .as("P2: a delivered message")
                .isEqualTo(COMMITTED);
        assertThat(undoRecords.values())
                .as("rows that a delivered message announces")
                .noneMatch(write -> write.row().database.equals(HIDING)
                        && write.xid().equals(attempted.get(body).xid()));
        delivered.add(body);
    }

    void audit() {
        for (Marker marker : markers.values()) {
            boolean delegated = cluster.delegated.contains(marker.xid);
            assertThat(marker.refused && delegated)
                    .as("a delegation after a refusal")
                    .isFalse();
            if (!marker.refused) {
                assertThat(decision(marker.xid))
                        .as("the decision is the marker's fate")
                        .isEqualTo(marker.committed ? COMMITTED : ROLLED_BACK);
            }
            assertThat(marker.deleted).as("a committed marker is deleted").isEqualTo(marker.committed);
        }
        assertThat(cluster.replicas.leader.census()).as("what is left").isEqualTo(Wire.Census.getDefaultInstance());
        assertThat(cluster.replicas.storage.count("TPKD")).as("live records").isZero();
        assertThat(undoRecords).as("undo records").isEmpty();
        heard.forEach((xid, decision) -> assertThat(decision(xid)).as("P1").isEqualTo(decision));
        registeredOnly
                .values()
                .forEach(write ->
                        assertThat(decision(write.xid())).as("all or nothing").isEqualTo(ROLLED_BACK));
        for (Write write : written) {
            boolean stays = write.xid() == null || decision(write.xid()) == COMMITTED || keptByOperator.contains(write);
            assertThat(write.row().writes.contains(write))
                    .as("P2, P6: %s", write)
                    .isEqualTo(stays);
        }
        assertThat(seen)
                .as("P8: committed reads of writes that rolled back")
                .noneMatch(read -> decision(read.reader()) == COMMITTED
                        && decision(read.write().xid()) != COMMITTED);
        List<Sent> owed = sent.values().stream()
                .filter(message -> decision(message.xid()) == COMMITTED)
                .sorted(Comparator.<Sent, Integer>comparing(message -> cluster.decisionOrder.get(message.xid()))
                        .thenComparing(Sent::position))
                .toList();
        List<Sent> arrivals = delivered.stream().map(attempted::get).toList();
        assertThat(new HashSet<>(arrivals)).as("P3: delivery").isEqualTo(new HashSet<>(owed));
        assertThat(arrivals.stream().filter(message -> message.resource().equals("kafka")))
                .as("P3: exactly once")
                .doesNotHaveDuplicates();
        assertThat(byLane(arrivals)).as("P3: order").isEqualTo(byLane(owed));
    }

    private static Map<String, List<Sent>> byLane(List<Sent> messages) {
        Map<String, List<Sent>> lanes = new TreeMap<>();
        messages.stream()
                .distinct()
                .filter(message -> !message.lane().isEmpty())
                .forEach(message -> lanes.computeIfAbsent(
                                message.resource() + "/" + message.lane(), unused -> new ArrayList<>())
                        .add(message));
        return lanes;
    }
}
