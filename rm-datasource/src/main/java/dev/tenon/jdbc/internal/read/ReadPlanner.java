package dev.tenon.jdbc.internal.read;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.tenon.client.internal.ReadSink;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.TableNames;
import dev.tenon.jdbc.internal.sql.MaskedSql;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.ReadShape;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.Syntax;
import dev.tenon.jdbc.internal.undo.capture.DatabaseModel;
import dev.tenon.jdbc.internal.undo.capture.SessionSettings;
import dev.tenon.jdbc.internal.undo.capture.SessionView;
import dev.tenon.jdbc.internal.undo.spanning.SpanningDialect;
import dev.tenon.jdbc.internal.undo.spanning.WriteReach;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import dev.tenon.proto.internal.Wire;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Knows what the statements that are sent to one database read. Thread-safe. */
public final class ReadPlanner {
    private static final long MAX_CHARS = 2_000_000;
    /** What an entry weighs beyond its text, which counts where each statement has its own literals. */
    private static final int ENTRY_CHARS = 400;

    private static final int MAX_CACHED_SQL_CHARS = 50_000;

    /** Masking reads the text at each execution, which would cost too much for a long one that is repeated. */
    private static final int MAX_MASKED_CHARS = 500;

    /** A plan is soon made again from the cached catalogue, so that it adds little to that cache's age. */
    private static final long LIFETIME_NANOS = Duration.ofSeconds(1).toNanos();

    private record Text(String sql, boolean prepared, String namespace) {}

    /** @param reach null until a spanning transaction has asked */
    private record Entry(
            Syntax syntax,
            ReadShape shape,
            ReadPlan plan,
            @Nullable WriteReach reach,
            int schemaVersion,
            long madeAt) {
        boolean isFresh(int currentVersion) {
            return schemaVersion == currentVersion && System.nanoTime() - madeAt < LIFETIME_NANOS;
        }
    }

    /** A statement of a spanning transaction that is about to run. */
    public record Spanning(StatementReads reads, WriteReach reach) {}

    private final RelationResolver relations;
    private final Cache<Text, Entry> plans = Caffeine.newBuilder()
            .maximumWeight(MAX_CHARS)
            .<Text, Entry>weigher((text, entry) -> text.sql.length() + ENTRY_CHARS)
            .executor(Runnable::run)
            .build();

    public ReadPlanner(DatabaseModel database, TableNames names) {
        relations = new RelationResolver(database, names);
    }

    /**
     * Call it before the statement runs, whatever its kind. It may query the catalogue, which a name that is unknown or
     * forbidden does not make fail.
     *
     * @param parameters by number from 0; they must not change until the outcome has been reported
     * @param since from before the statement's snapshot began, and so from before this call
     * @throws StatementRefusedException if the session would read uncommitted rows
     */
    public StatementReads prepare(
            SessionView view,
            String sql,
            boolean prepared,
            List<@Nullable Parameter> parameters,
            long since,
            ReadSink sink)
            throws SQLException {
        MaskedSql masked = mask(sql, view.settings());
        ReadPlan plan = entry(view, sql, prepared, masked, null).plan;
        requireCommittedReads(view, plan);
        return new StatementReads(
                plan,
                masked == null ? parameters : masked.literals(),
                since,
                sink,
                view.settings().cutsValues());
    }

    /**
     * Like {@link #prepare}, in a spanning transaction.
     *
     * @param sink null if only what it writes needs validation
     */
    public Spanning prepareSpanning(
            SessionView view,
            String sql,
            boolean prepared,
            List<@Nullable Parameter> parameters,
            long since,
            @Nullable ReadSink sink,
            SpanningDialect dialect)
            throws SQLException {
        MaskedSql masked = mask(sql, view.settings());
        Entry entry = entry(view, sql, prepared, masked, dialect);
        if (sink != null) {
            requireCommittedReads(view, entry.plan);
        }
        return new Spanning(
                new StatementReads(
                        entry.plan,
                        masked == null ? parameters : masked.literals(),
                        since,
                        sink == null ? read -> {} : sink,
                        view.settings().cutsValues()),
                Objects.requireNonNull(entry.reach));
    }

    /** Stands for every table that the session may write without naming its schema. */
    public List<Wire.TableName> anyTable(SessionView view) throws SQLException {
        return relations.in(view).anyTable();
    }

    private static @Nullable MaskedSql mask(String sql, SessionSettings settings) {
        return sql.length() <= MAX_MASKED_CHARS ? MaskedSql.of(sql, settings.syntax()) : null;
    }

    private static void requireCommittedReads(SessionView view, ReadPlan plan) throws SQLException {
        if (plan.hasUnlockedReads() && view.mayReadUncommitted()) {
            throw new StatementRefusedException(
                    "Cannot validate a read at READ UNCOMMITTED: it could see writes that are rolled back before Tenon hears of them."
                            + " Nothing was changed. Set the isolation level to READ COMMITTED or higher, or ask for dirty reads with"
                            + " TransactionOptions.withDirtyReads.");
        }
    }

    /** Like {@link #prepare} under the pool's settings, for {@link StatementReads#expected} alone. Null if that needs SQL. */
    public @Nullable StatementReads prepareIfPlanned(
            DatabaseModel database, String sql, boolean prepared, List<@Nullable Parameter> parameters) {
        SessionSettings settings = database.poolSettings();
        MaskedSql masked = mask(sql, settings);
        Entry known = plans.getIfPresent(
                new Text(masked == null ? sql : masked.text(), prepared || masked != null, settings.namespace()));
        return known != null && known.syntax.equals(settings.syntax()) && known.isFresh(database.schemaVersion())
                ? new StatementReads(
                        known.plan,
                        masked == null ? parameters : masked.literals(),
                        0,
                        read -> {},
                        settings.cutsValues())
                : null;
    }

    /** Reports what the application has learnt from writes that are taken back before their global locks are granted. */
    public void dropped(SessionView view, List<RowChange> changes, long since, ReadSink sink) {
        new ConstraintReads(
                        relations.known(view),
                        read -> sink.add(read.setSince(since).build()))
                .ofChanges(changes);
    }

    /** @param spanning null if the entry needs no reach */
    private Entry entry(
            SessionView view,
            String given,
            boolean givenPrepared,
            @Nullable MaskedSql masked,
            @Nullable SpanningDialect spanning)
            throws SQLException {
        String sql = masked == null ? given : masked.text();
        boolean prepared = givenPrepared || masked != null;
        SessionSettings settings = view.settings();
        Text text = new Text(sql, prepared, settings.namespace());
        int schemaVersion = view.database().schemaVersion();
        long now = System.nanoTime();
        Entry known = plans.getIfPresent(text);
        Entry same = known != null && known.syntax.equals(settings.syntax()) ? known : null;
        if (same != null && same.isFresh(schemaVersion) && (spanning == null || same.reach != null)) {
            return same;
        }
        Plan statement = view.planByKnownSyntax(sql, prepared);
        ReadShape shape = same != null ? same.shape : ReadShape.of(sql, settings.syntax(), prepared, statement);
        ReadPlan plan = new ReadPlanBuilder(relations.in(view), shape, statement).build();
        WriteReach reach = spanning == null
                ? null
                : new WriteReachFinder(relations.in(view), spanning, settings.syntax())
                        .find(sql, prepared, statement, shape, plan);
        Entry entry = new Entry(settings.syntax(), shape, plan, reach, schemaVersion, now);
        // A refusal is not remembered, so that its cure works as soon as the catalogue shows it.
        if (sql.length() <= MAX_CACHED_SQL_CHARS
                && (reach == null || reach.refusal().isEmpty())) {
            plans.put(text, entry);
        }
        return entry;
    }
}
