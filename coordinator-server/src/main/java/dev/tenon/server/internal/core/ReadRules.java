package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.ReadMatcher;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Compares reads with the writes that they may have seen. A read that meets a rolled-back write is a conflict. One that
 * meets an undecided write makes its transaction depend on the writer. The reads themselves are not kept.
 */
final class ReadRules {
    /** Readers of whole tables could otherwise make a dependency of every pair of transactions. */
    static final int MAX_DEPENDENCIES = 50_000;

    private final CoordinatorState state;
    private final VisibleWrites visible = new VisibleWrites();
    private int dependencies;

    ReadRules(CoordinatorState state) {
        this.state = state;
        for (LiveTransaction transaction : state.transactions()) {
            transaction.branches().forEach(visible::add);
            dependencies += transaction.writers().size();
        }
    }

    /** Returns why the reader cannot commit, or null. */
    Wire.@Nullable ReadConflict validate(LiveTransaction reader, List<Wire.Read> reads) {
        ReadMatcher.Budget budget = new ReadMatcher.Budget();
        for (Wire.Read read : reads) {
            if (reader.header().getDirtyReads() && !read.getWritten()) {
                continue;
            }
            ReadMatcher matcher = new ReadMatcher(read, budget);
            Wire.ReadConflict undone = state.undoneWrites().find(matcher);
            if (undone != null) {
                return undone;
            }
            for (VisibleWrites.Met met : visible.find(
                    matcher,
                    writer -> !writer.equals(reader) && !reader.writers().containsKey(writer))) {
                if (met.writer().isRolledBack() || dependencies == MAX_DEPENDENCIES) {
                    return conflict(met.writer(), met.table());
                } else if (!reader.writers().containsKey(met.writer())) {
                    reader.dependOn(met.writer(), met.table());
                    dependencies++;
                }
            }
        }
        return null;
    }

    void registered(LiveBranch branch) {
        visible.add(branch);
    }

    /** Ends every dependency of and on a transaction that has its decision. Returns its readers, and what each read. */
    Map<LiveTransaction, Wire.TableName> decided(LiveTransaction transaction) {
        List.copyOf(transaction.writers().keySet()).forEach(writer -> release(transaction, writer));
        Map<LiveTransaction, Wire.TableName> readers = new LinkedHashMap<>();
        List.copyOf(transaction.readers()).forEach(reader -> readers.put(reader, release(reader, transaction)));
        if (!transaction.isRolledBack()) {
            transaction.branches().forEach(this::forgetChanges);
        }
        return readers;
    }

    /** A branch is done. If it still has changes, they were not committed. */
    void finished(LiveBranch branch) {
        for (Wire.TableChanges changes : branch.changes()) {
            state.undoneWrites().add(state.nextSequence(), branch.transaction().xid(), changes);
            state.emit(new CoreEvent.Undone(branch.resource().name(), changes.getTable()));
        }
        forgetChanges(branch);
    }

    /**
     * The transaction and all that it depends on, writers first, if all have asked to commit and wait for nothing else.
     * Otherwise none. Transactions that have read each other's writes are safe to commit together, unless one has a decider, which may yet fail.
     */
    List<LiveTransaction> committableWith(LiveTransaction transaction) {
        List<LiveTransaction> group = new ArrayList<>(List.of(transaction));
        Set<LiveTransaction> seen = new HashSet<>(group);
        for (int i = 0; i < group.size(); i++) {
            for (LiveTransaction writer : group.get(i).writers().keySet()) {
                if (!writer.awaitsOnlyWriters() || writer.header().hasDelegation()) {
                    return List.of();
                } else if (seen.add(writer)) {
                    group.add(writer);
                }
            }
        }
        Collections.reverse(group);
        return group;
    }

    /** The commits that wait for this one, and that it waits for, through the writes that they have read. */
    static Set<LiveTransaction> cycleThrough(LiveTransaction transaction) {
        if (transaction.writers().isEmpty() || transaction.readers().isEmpty()) {
            return Set.of();
        }
        Set<LiveTransaction> cycle =
                reach(transaction, member -> member.writers().keySet());
        if (!cycle.contains(transaction)) {
            return Set.of();
        }
        cycle.retainAll(reach(transaction, LiveTransaction::readers));
        return cycle;
    }

    private static Set<LiveTransaction> reach(
            LiveTransaction start, Function<LiveTransaction, Set<LiveTransaction>> next) {
        Set<LiveTransaction> reached = new LinkedHashSet<>();
        Deque<LiveTransaction> frontier = new ArrayDeque<>(List.of(start));
        while (!frontier.isEmpty()) {
            next.apply(frontier.remove()).stream()
                    .filter(LiveTransaction::awaitsOnlyWriters)
                    .filter(reached::add)
                    .forEach(frontier::add);
        }
        return reached;
    }

    static Wire.ReadConflict conflict(LiveTransaction writer, Wire.TableName table) {
        return Wire.ReadConflict.newBuilder()
                .setTable(table)
                .setWriter(writer.xid().toByteString())
                .setWriterRolledBack(writer.isRolledBack())
                .build();
    }

    /** The reason for a rollback. {@code fate} says what became of an undecided writer, and what to do. */
    String explain(Wire.ReadConflict conflict, String fate) {
        if (conflict.getWriter().isEmpty()) {
            return "its snapshot is so old that the coordinator has forgotten which tables were rolled back since. Run it again.";
        }
        RawXid xid = RawXid.from(conflict.getWriter());
        LiveTransaction writer = state.transaction(xid);
        Wire.TableName table = conflict.getTable();
        String ending = writer != null && writer.isParked()
                ? "has rolled back, and whose undo is parked. Run it again once an operator has resolved that."
                : conflict.getWriterRolledBack() ? "has rolled back. Run it again." : fate;
        return "it may have read a write to " + table.getSchema() + "." + table.getTable() + " by global transaction "
                + xid + ", which " + ending;
    }

    private Wire.TableName release(LiveTransaction reader, LiveTransaction writer) {
        dependencies--;
        return reader.stopDependingOn(writer);
    }

    private void forgetChanges(LiveBranch branch) {
        visible.remove(branch);
        branch.setChanges(List.of());
    }
}
