package dev.tenon.jdbc.internal.read;

import dev.tenon.client.internal.ReadSink;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import dev.tenon.proto.internal.Wire;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The reads of one execution of a statement. Report its outcome once the database has answered, and before the
 * application gets the answer. It sends no SQL. Not thread-safe.
 */
public final class StatementReads {
    /** Classes of SQL states that tell nothing of any row: a lost connection, a refusal, a deadlock. */
    private static final Set<String> UNINFORMATIVE = Set.of("08", "0A", "40");

    private final ReadPlan plan;
    private final List<@Nullable Parameter> parameters;
    private final ReadSink sink;
    private final boolean mayCutValues;
    private long since;
    private @Nullable List<Wire.Read> held;
    private @Nullable JoinedRows joinedRows;

    StatementReads(
            ReadPlan plan, List<@Nullable Parameter> parameters, long since, ReadSink sink, boolean sessionCutsValues) {
        this.plan = plan;
        this.parameters = parameters;
        this.since = since;
        this.sink = sink;
        mayCutValues = sessionCutsValues || plan.written().stream().anyMatch(WrittenTable::ignoresErrors);
    }

    /** For a statement whose reads need no validation. */
    public static StatementReads none() {
        return new StatementReads(ReadPlan.NOTHING, List.of(), 0, read -> {}, false);
    }

    /**
     * Before it runs: the rows that it may look for, leaving out those that it would meet as duplicates.
     *
     * @param heedsGlobalLocks whether SKIP LOCKED would skip an undecided write, even one that has committed locally
     */
    public List<Wire.Read> expected(boolean heedsGlobalLocks) {
        List<Wire.Read> reads = new ArrayList<>();
        for (TableUse use : plan.uses()) {
            if (!(use.skipsRows && heedsGlobalLocks)) {
                reads.add((use.isLocked ? use.filter(parameters) : use.all(parameters)).build());
            }
        }
        plan.wholeTables()
                .forEach(table ->
                        reads.add(Wire.Read.newBuilder().setTable(table).build()));
        for (WrittenTable written : plan.written()) {
            if (!written.table().parents().isEmpty()
                    || !written.table().children().isEmpty()) {
                String own = written.table().name().name();
                written.readConstraints(parameters, true, read -> {
                    if (!read.getTable().getTable().equalsIgnoreCase(own)) {
                        reads.add(read.build());
                    }
                });
            }
        }
        return reads;
    }

    /** The tables in which it may look at rows that it does not name and lock. */
    public List<Wire.TableName> queriedTables() {
        List<Wire.TableName> tables = new ArrayList<>(plan.wholeTables());
        // One foreign table would otherwise end the holds of every service.
        tables.remove(Wire.TableName.getDefaultInstance());
        for (TableUse use : plan.uses()) {
            if (!(use.isLocked && use.isSingle(parameters))) {
                tables.add(use.name);
            }
        }
        return tables;
    }

    /** Whether it is a write that looks at no row but the one that it names, or at none. */
    public boolean namesItsRows() {
        return !plan.written().isEmpty()
                && plan.wholeTables().isEmpty()
                && plan.uses().stream().allMatch(use -> use.isLocked && use.isSingle(parameters));
    }

    /** Whether the database may cut its values to fit, with no more than a warning. */
    public boolean mayCutValues() {
        return mayCutValues;
    }

    /** Whether the attempt under way has shown nothing that global locks will not guard. */
    public boolean attemptReadNothing() {
        return held != null && held.isEmpty();
    }

    /** It has succeeded, and no global lock guards what it found or wrote. */
    public void ran() {
        addUses(List.of(), false, false);
        addConstraints(!mayCutValues);
    }

    /** Like {@link #ran}, if the application can get at its result only through {@link #watch}. */
    public void ranWatched() {
        addUses(plan.joinKeys(), false, false);
        addConstraints(!mayCutValues);
    }

    /** A locking read has succeeded, and no other transaction has a global lock on its rows. Its result must be watched. */
    public void locked(boolean foundRows) {
        addUses(plan.joinKeys(), true, foundRows);
    }

    /**
     * A write has succeeded, and global locks will guard these rows.
     *
     * @param storedAsGiven false if the database may have cut or rounded its values
     */
    public void wrote(List<RowChange> changes, boolean storedAsGiven) {
        addUses(List.of(), true, !changes.isEmpty());
        if (plan.written().stream().anyMatch(table -> table.maySkip(changes))) {
            addConstraints(storedAsGiven);
        }
    }

    /**
     * It has succeeded in a spanning transaction. The rows that it may have written, and those that their constraints
     * looked at, are reported as {@code written}.
     *
     * @param storedAsGiven false if the database may have cut or rounded its values
     */
    public void wroteWithoutLocks(boolean storedAsGiven, Consumer<Wire.Read> writtenRows) {
        Consumer<Wire.Read.Builder> written =
                read -> writtenRows.accept(read.setSince(since).setWritten(true).build());
        for (TableUse use : plan.uses()) {
            if (plan.written().stream().anyMatch(table -> use.equals(table.use()))) {
                written.accept(use.filter(parameters));
            } else {
                add(use.all(parameters));
            }
        }
        addWholeTables();
        plan.written().forEach(table -> table.readConstraints(parameters, storedAsGiven, written));
    }

    /** Any column of a row that it met may have made it fail, and so may the rows that its constraints look at. */
    public void failed(SQLException failure) {
        String state = String.valueOf(failure.getSQLState());
        if (state.length() < 2 || !UNINFORMATIVE.contains(state.substring(0, 2))) {
            plan.uses().forEach(use -> add(use.filter(parameters)));
            addWholeTables();
            addConstraints(!mayCutValues);
        }
    }

    /** The result to hand to the application in place of the statement's own. Anything else passes. */
    public @Nullable Object watch(@Nullable Object result) {
        return joinedRows != null && result instanceof ResultSet rows ? joinedRows.watch(rows) : result;
    }

    /** Starts an attempt that the application may never see. Its reads wait for {@link #publish}, or go with the next attempt. */
    public void attempt(long since) {
        this.since = since;
        held = new ArrayList<>();
    }

    public void discard() {
        held = new ArrayList<>();
    }

    public void publish() {
        if (held != null) {
            held.forEach(sink::add);
            held = null;
        }
    }

    private void addUses(List<JoinKey> narrowed, boolean hasLocks, boolean foundRows) {
        for (TableUse use : plan.uses()) {
            if (!hasLocks || !use.isLocked) {
                if (narrowed.stream().noneMatch(key -> key.use().equals(use))) {
                    add(use.all(parameters));
                }
            } else if (!use.skipsRows && !(foundRows && !use.isNullable() && use.isSingle(parameters))) {
                add(use.others(parameters));
            }
        }
        addWholeTables();
        joinedRows = narrowed.isEmpty() ? null : new JoinedRows(plan, parameters, this::add);
    }

    private void addWholeTables() {
        plan.wholeTables().forEach(table -> add(Wire.Read.newBuilder().setTable(table)));
    }

    private void addConstraints(boolean storedAsGiven) {
        plan.written().forEach(table -> table.readConstraints(parameters, storedAsGiven, this::add));
    }

    private void add(Wire.Read.Builder read) {
        Wire.Read timed = read.setSince(since).build();
        if (held != null) {
            held.add(timed);
        } else {
            sink.add(timed);
        }
    }
}
