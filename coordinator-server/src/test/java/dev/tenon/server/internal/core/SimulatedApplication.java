package dev.tenon.server.internal.core;

import static dev.tenon.proto.internal.Wire.Claim.Manner.HOLDING_ROWS;
import static dev.tenon.proto.internal.Wire.Claim.Manner.NO_WAIT;
import static dev.tenon.proto.internal.Wire.Claim.Manner.RESERVE;
import static dev.tenon.proto.internal.Wire.LockMode.EXCLUSIVE;
import static dev.tenon.server.internal.core.Requests.branch;
import static dev.tenon.server.internal.core.Requests.claim;
import static dev.tenon.server.internal.core.Requests.commit;
import static dev.tenon.server.internal.core.Requests.enlist;
import static dev.tenon.server.internal.core.Requests.leave;
import static dev.tenon.server.internal.core.Requests.message;
import static dev.tenon.server.internal.core.Requests.rollback;
import static dev.tenon.server.internal.core.Requests.serve;

import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.SimulatedWorld.Row;
import dev.tenon.server.internal.core.SimulatedWorld.Write;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;

/** A process that runs transactions by the client's protocol, serves every resource, and may be killed. */
final class SimulatedApplication {
    private record Pending(Wire.Request request, Consumer<Wire.Response> then) {}

    private final SimulatedCluster cluster;
    private final SimulatedWorld world;
    private final SimulatedResources resources;
    private final Random random;
    private final Map<Long, Pending> pending = new LinkedHashMap<>();
    private final List<Write> openWrites = new ArrayList<>();
    private final List<SimulatedWorld.Marker> openMarkers = new ArrayList<>();
    private SimulatedCluster.Link link;
    private long lastRequest;
    private int life;
    private long history;

    SimulatedApplication(SimulatedCluster cluster, SimulatedWorld world, SimulatedResources resources) {
        this.cluster = cluster;
        this.world = world;
        this.resources = resources;
        random = cluster.random;
        connect();
    }

    /** kill -9 and a restart: local transactions roll back, and everything in memory is gone. */
    void kill() {
        life++;
        pending.clear();
        List.copyOf(openWrites).forEach(this::rollBackLocally);
        List.copyOf(openMarkers).forEach(marker -> endMarker(marker, false));
        link.dismiss();
    }

    void operate(Log.Command command) {
        link.operate(command);
    }

    /** Runs one transaction, part of it perhaps in another application whose failure it ignores. */
    void transact(SimulatedApplication other) {
        RawXid xid = new RawXid(cluster.now() + 300 + random.nextInt(3000), ReplicaPair.CLUSTER, random.nextLong(), 0);
        world.begun.add(xid);
        Part part = new Part(xid, 0);
        Runnable end = () -> {
            boolean commits = !part.failed && random.nextInt(6) > 0;
            world.seen.addAll(part.seen);
            if (commits && random.nextBoolean()) {
                new SimulatedDecidingCommit(cluster, world, this, part).start();
            } else {
                part.end(commits);
            }
        };
        part.work(random.nextInt(3), () -> {
            if (random.nextBoolean()) {
                int mine = life;
                other.join(xid, () -> ifAlive(mine, () -> part.work(random.nextInt(2), end)));
            } else {
                end.run();
            }
        });
    }

    private void join(RawXid xid, Runnable resumeCaller) {
        Part part = new Part(xid, random.nextLong());
        boolean[] resumed = {false};
        Runnable resumeOnce = () -> {
            if (!resumed[0]) {
                resumed[0] = true;
                resumeCaller.run();
            }
        };
        // The caller's own time-out.
        cluster.after(800, resumeOnce);
        part.work(
                1 + random.nextInt(2),
                () -> call(part.failed ? rollback(xid, 0) : part.withReads(leave(xid, part.joinId)), response -> {
                    // A participant that came too late has had no effect, and its caller has not had its answer.
                    if (!part.failed && !response.hasFailure()) {
                        world.seen.addAll(part.seen);
                    }
                    resumeOnce.run();
                }));
    }

    /** One participant's work. */
    final class Part {
        final RawXid xid;
        final long joinId;
        final List<Wire.Branch> deferred = new ArrayList<>();
        final List<Wire.Read> unsentReads = new ArrayList<>();
        final List<SimulatedWorld.Seen> seen = new ArrayList<>();
        boolean failed;

        Part(RawXid xid, long joinId) {
            this.xid = xid;
            this.joinId = joinId;
        }

        Wire.Branch[] closing() {
            return deferred.toArray(Wire.Branch[]::new);
        }

        void end(boolean commits) {
            call(commits ? withReads(commit(xid, closing())) : rollback(xid, 200), response -> {});
        }

        void work(int steps, Runnable then) {
            if (steps == 0 || failed) {
                then.run();
            } else if (random.nextInt(4) == 0) {
                read(() -> work(steps, then));
            } else if (random.nextInt(5) < 3) {
                write(
                        world.rows.get(random.nextInt(world.rows.size())),
                        random.nextBoolean(),
                        () -> work(steps - 1, then));
            } else {
                send(() -> work(steps - 1, then));
            }
        }

        Wire.Request.Builder withReads(Wire.Request.Builder request) {
            Requests.withReads(request, world.keeps(SimulatedWorld.Rule.READS_ARE_REPORTED) ? unsentReads : List.of());
            unsentReads.clear();
            return request;
        }

        /** One row, or now and then the table, from a snapshot that may be old by the time that the read is noted. */
        private void read(Runnable then) {
            Row chosen = world.rows.get(random.nextInt(world.rows.size()));
            boolean wholeTable = random.nextInt(4) == 0;
            Wire.Read.Builder read =
                    Wire.Read.newBuilder().setTable(table(chosen)).setSince(history);
            if (!wholeTable) {
                read.addEqualities(Requests.equal(Requests.ID, id(chosen)));
            }
            world.rows.stream()
                    .filter(row -> wholeTable ? row.database.equals(chosen.database) : row.equals(chosen))
                    .flatMap(row -> row.writes.stream())
                    .filter(write ->
                            write.xid() != null && !write.xid().equals(xid) && !world.keptByOperator.contains(write))
                    .filter(write -> world.decision(write.xid()) != Wire.Decision.COMMITTED)
                    .forEach(write -> seen.add(new SimulatedWorld.Seen(xid, write)));
            later(() -> {
                unsentReads.add(read.build());
                then.run();
            });
        }

        /** No later send can overtake it, so it may have a lane and still wait for the closing. */
        void sendLast() {
            long id = random.nextLong();
            String resource = random.nextBoolean() ? "kafka" : "rocket";
            SimulatedWorld.Sent sent =
                    new SimulatedWorld.Sent(xid, resource, "" + random.nextInt(2), "m" + id, world.attempted.size());
            world.attempted.put(sent.body(), sent);
            world.sent.put(sent.body(), sent);
            deferred.add(message(id, resource, sent.lane(), sent.body()));
        }

        private void send(Runnable then) {
            String resource = random.nextBoolean() ? "kafka" : "rocket";
            String lane =
                    joinId == 0 && resource.equals("rocket") && random.nextBoolean() ? "" : "" + random.nextInt(2);
            long id = random.nextLong();
            Wire.Branch branch = message(id, resource, lane, "m" + id);
            // Two participants that overlap have no order between them, so each has lanes of its own.
            String own = lane.isEmpty() || joinId == 0 ? lane : "j" + lane;
            SimulatedWorld.Sent sent = new SimulatedWorld.Sent(xid, resource, own, "m" + id, world.attempted.size());
            if (lane.isEmpty()) {
                world.attempted.put(sent.body(), sent);
                world.sent.put(sent.body(), sent);
                deferred.add(branch);
                then.run();
                return;
            }
            world.attempted.put(sent.body(), sent);
            call(enlist(xid, joinId, null, branch.toBuilder().setLane(own).build()), response -> {
                failed |= response.hasFailure();
                if (!response.hasFailure()) {
                    world.sent.put(sent.body(), sent);
                }
                then.run();
            });
        }

        private void write(Row row, boolean autoCommit, Runnable then) {
            if (row.uncommitted != null) {
                failed |= cluster.now() > xid.deadline();
                later(failed ? then : () -> write(row, autoCommit, then));
                return;
            }
            register(open(xid, row), autoCommit, then);
        }

        /** Makes an open local transaction an ordinary branch. */
        void register(Write write, boolean autoCommit, Runnable then) {
            Row row = write.row();
            Wire.Claim claim = claim(write.id(), row.database, autoCommit ? NO_WAIT : HOLDING_ROWS, EXCLUSIVE, row.key);
            call(withReads(enlist(xid, joinId, claim, undoBranch(write))), response -> {
                if (!response.hasFailure()) {
                    world.registeredOnly.put(write.id(), write);
                    later(() -> {
                        commitLocally(write, true);
                        then.run();
                    });
                    return;
                }
                rollBackLocally(write);
                if (response.getFailure().getCode() != Wire.Failure.Code.LOCK_BUSY) {
                    failed = true;
                    then.run();
                    return;
                }
                call(enlist(xid, 0, claim(random.nextLong(), row.database, RESERVE, EXCLUSIVE, row.key)), reserved -> {
                    failed |= reserved.hasFailure();
                    later(failed ? then : () -> write(row, true, then));
                });
            });
        }
    }

    static Wire.Branch undoBranch(Write write) {
        Row row = write.row();
        Wire.Branch branch = row.database.equals(SimulatedWorld.HIDING)
                ? Requests.hidden(write.id(), row.database)
                : branch(write.id(), row.database);
        return branch.toBuilder()
                .addChanges(Requests.changes(table(row), Requests.deposit(id(row))))
                .build();
    }

    /** How a spanning local transaction reports a row that it has written. */
    Wire.Read written(Row row) {
        return Wire.Read.newBuilder()
                .setTable(table(row))
                .setSince(history)
                .setWritten(true)
                .addEqualities(Requests.equal(Requests.ID, id(row)))
                .build();
    }

    private static Wire.TableName table(Row row) {
        return Requests.table(row.database, "account");
    }

    private static int id(Row row) {
        return Integer.parseInt(row.key) + 1;
    }

    Write open(RawXid xid, Row row) {
        Write write = new Write(xid, random.nextLong(), row);
        row.uncommitted = write;
        openWrites.add(write);
        return write;
    }

    void insertMarker(SimulatedWorld.Marker marker) {
        world.markers.put(marker.id, marker);
        openMarkers.add(marker);
    }

    void endMarker(SimulatedWorld.Marker marker, boolean commit) {
        openMarkers.remove(marker);
        marker.open = false;
        marker.committed = commit;
    }

    void commitLocally(Write write, boolean withUndoRecord) {
        openWrites.remove(write);
        world.commitLocally(write, withUndoRecord);
        world.registeredOnly.remove(write.id());
    }

    void rollBackLocally(Write write) {
        openWrites.remove(write);
        write.row().uncommitted = null;
    }

    void after(long millis, Runnable action) {
        int mine = life;
        cluster.after(millis, () -> ifAlive(mine, action));
    }

    void later(Runnable action) {
        int mine = life;
        cluster.soon(() -> ifAlive(mine, action));
    }

    private void ifAlive(int expectedLife, Runnable action) {
        if (life == expectedLife) {
            action.run();
        }
    }

    void call(Wire.Request.Builder request, Consumer<Wire.Response> then) {
        Wire.Request numbered = request.setId(++lastRequest).build();
        pending.put(numbered.getId(), new Pending(numbered, then));
        link.send(numbered);
    }

    private void connect() {
        int mine = life;
        link = cluster.connect(
                this::received,
                lease -> ifAlive(
                        mine,
                        () -> later(() -> {
                            Wire.Report.Builder report = resources.finish(lease);
                            later(() -> call(Wire.Request.newBuilder().setReport(report), response -> {}));
                        })),
                this::connect);
        List.copyOf(pending.values()).forEach(request -> link.send(request.request()));
        for (String resource : List.of("left", "right", "rocket", "kafka")) {
            Wire.Request.Builder offer = serve(resource);
            offer.getServeBuilder().setCommitInterval(resource.equals("left") ? 20 : 0);
            link.send(offer.build());
        }
    }

    private void received(Wire.Response response) {
        history = Math.max(history, response.getHistory());
        Pending request = pending.remove(response.getId());
        if (request != null) {
            if (response.hasVerdict()) {
                world.hear(
                        RawXid.from(request.request().getXid()),
                        response.getVerdict().getDecision());
            }
            request.then().accept(response);
        }
    }
}
