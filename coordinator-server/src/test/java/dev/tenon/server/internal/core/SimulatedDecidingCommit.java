package dev.tenon.server.internal.core;

import static dev.tenon.proto.internal.Wire.Claim.Manner.HOLDING_ROWS;
import static dev.tenon.proto.internal.Wire.LockMode.EXCLUSIVE;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.SimulatedWorld.Row;
import dev.tenon.server.internal.core.SimulatedWorld.Rule;
import dev.tenon.server.internal.core.SimulatedWorld.Write;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** An initiator's commit with a decider, held or spanning. Before each step its process may die or stall. */
final class SimulatedDecidingCommit {
    enum Step {
        REQUEST,
        OTHER_COMMIT,
        DECIDING_COMMIT,
        NOTICE,
        FALLBACK
    }

    private final SimulatedCluster cluster;
    private final SimulatedWorld world;
    private final SimulatedApplication application;
    private final SimulatedApplication.Part part;
    private final RawXid xid;
    private final Random random;
    private final SimulatedWorld.Marker marker;

    // The open writes: the decider's, and that of a held local transaction in the other database. Each may be missing.
    private final List<Write> own = new ArrayList<>();
    private final List<Write> other = new ArrayList<>();

    SimulatedDecidingCommit(
            SimulatedCluster cluster,
            SimulatedWorld world,
            SimulatedApplication application,
            SimulatedApplication.Part part) {
        this.cluster = cluster;
        this.world = world;
        this.application = application;
        this.part = part;
        xid = part.xid;
        random = cluster.random;
        marker = new SimulatedWorld.Marker(xid, random.nextLong());
    }

    void start() {
        boolean held = random.nextBoolean();
        int database = random.nextInt(2);
        write(SimulatedWorld.DATABASES.get(database), own);
        if (held) {
            write(SimulatedWorld.DATABASES.get(1 - database), other);
        }
        part.sendLast();
        application.insertMarker(marker);
        Wire.Request.Builder request = part.withReads(Requests.commit(xid, part.closing()));
        Wire.Closing.Builder closing = request.getCommitBuilder().getClosingBuilder();
        Wire.Decider.Builder decider = request.getCommitBuilder()
                .getDeciderBuilder()
                .setResource(Requests.resource(SimulatedWorld.DATABASES.get(database)))
                .setMarker(marker.id)
                .setMayRefuse(held);
        for (Write write : other) {
            decider.addClaims(claim(write));
            closing.addBranches(SimulatedApplication.undoBranch(write));
        }
        for (Write write : world.keeps(Rule.DECIDER_RESPECTS_LOCKS) ? own : List.<Write>of()) {
            if (held) {
                decider.setOwnRows(claim(write));
            } else {
                closing.addReads(application.written(write.row()));
            }
        }
        step(Step.REQUEST, () -> application.call(request, response -> answered(request.getCommit(), response)));
    }

    private void answered(Wire.Commit commit, Wire.Response response) {
        if (response.getDelegated() && !world.keeps(Rule.DECIDER_COMMITS_LAST)) {
            commitDecider(() -> commitOther(this::notice));
        } else if (response.getDelegated()) {
            commitOther(() -> commitDecider(this::notice));
        } else if (response.hasFailure() && response.getVerdict().getDecision() == Wire.Decision.UNDECIDED) {
            marker.refused = true;
            application.endMarker(marker, false);
            Long[] claims = RequestParts.claims(commit.getDecider()).stream()
                    .map(Wire.Claim::getId)
                    .toArray(Long[]::new);
            other.addAll(own);
            step(Step.FALLBACK, () -> application.call(Requests.release(xid, claims), released -> commitTheOldWay()));
        } else {
            abort();
        }
    }

    private void commitOther(Runnable then) {
        step(Step.OTHER_COMMIT, () -> {
            if (cluster.fault(20)) {
                abort();
                return;
            }
            other.forEach(write -> application.commitLocally(write, true));
            other.clear();
            then.run();
        });
    }

    private void commitDecider(Runnable then) {
        step(Step.DECIDING_COMMIT, () -> {
            if (cluster.fault(20)) {
                abort();
                return;
            }
            own.forEach(write -> application.commitLocally(write, false));
            own.clear();
            application.endMarker(marker, true);
            if (cluster.fault(15)) {
                // The database has committed, but its answer was lost.
                part.end(false);
            } else {
                then.run();
            }
        });
    }

    private void notice() {
        step(Step.NOTICE, () -> application.call(Requests.notice(xid, marker.id), response -> {}));
    }

    private void commitTheOldWay() {
        if (part.failed) {
            other.forEach(application::rollBackLocally);
            part.end(false);
        } else if (other.isEmpty()) {
            part.end(true);
        } else {
            part.register(other.remove(0), false, this::commitTheOldWay);
        }
    }

    private void abort() {
        own.forEach(application::rollBackLocally);
        other.forEach(application::rollBackLocally);
        application.endMarker(marker, marker.committed);
        part.end(false);
    }

    /** A stall may outlast the wait for the notice, and the transaction's timeout. */
    private void step(Step step, Runnable action) {
        if (cluster.fault(60)) {
            world.crashes.add(step);
            application.kill();
        } else if (cluster.fault(40)) {
            application.after(random.nextInt(3500), action);
        } else {
            application.later(action);
        }
    }

    private void write(String database, List<Write> into) {
        Row row = world.rows.stream()
                .filter(each -> each.database.equals(database))
                .toList()
                .get(random.nextInt(4));
        if (row.uncommitted == null) {
            Write write = application.open(xid, row);
            world.registeredOnly.put(write.id(), write);
            into.add(write);
        }
    }

    private Wire.Claim claim(Write write) {
        return Requests.claim(random.nextLong(), write.row().database, HOLDING_ROWS, EXCLUSIVE, write.row().key)
                .toBuilder()
                .setWait(20)
                .build();
    }
}
