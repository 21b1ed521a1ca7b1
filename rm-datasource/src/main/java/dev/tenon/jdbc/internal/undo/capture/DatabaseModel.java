package dev.tenon.jdbc.internal.undo.capture;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.SqlAnalyzer;
import dev.tenon.jdbc.internal.sql.Syntax;
import java.util.concurrent.atomic.AtomicInteger;

/** All that is known of one resource's database and of the SQL sent to it. Thread-safe. */
public final class DatabaseModel {
    private static final long MAX_PLAN_CHARS = 2_000_000;

    /** A longer statement is one of a kind, and would push the useful plans out. */
    private static final int MAX_CACHED_SQL_CHARS = 50_000;

    private record Text(String sql, boolean prepared, Syntax syntax) {}

    private final UndoDialect dialect;
    private final SessionSettings poolSettings;
    private final TableCache tables;
    private final WritingRoutineCheck routines;
    private final Cache<Text, Plan> plans = Caffeine.newBuilder()
            .maximumWeight(MAX_PLAN_CHARS)
            .<Text, Plan>weigher((text, plan) -> text.sql.length())
            .executor(Runnable::run)
            .build();
    private final AtomicInteger schemaVersion = new AtomicInteger();
    private volatile boolean sessionsVary;

    public DatabaseModel(UndoDialect dialect, SessionSettings poolSettings, AcceptedSideEffects accepted) {
        this.dialect = dialect;
        this.poolSettings = poolSettings;
        tables = new TableCache(dialect, accepted, poolSettings.schema());
        routines = new WritingRoutineCheck(dialect.catalogue(), accepted, schemaVersion::incrementAndGet);
    }

    public UndoDialect dialect() {
        return dialect;
    }

    public TableCache tables() {
        return tables;
    }

    /** The state of a connection as the pool makes it. */
    public SessionSettings poolSettings() {
        return poolSettings;
    }

    /** Forgets the catalogue, as after DDL. */
    public void forgetSchema() {
        tables.forgetAll();
        routines.forgetAll();
        schemaVersion.incrementAndGet();
    }

    /** A statement has failed, perhaps for a function or a view that is about to be created. */
    public void forgetMissingCode() {
        routines.forgetAll();
    }

    /** It changes with each {@link #forgetSchema}, and when stored code is seen to have changed. */
    public int schemaVersion() {
        return schemaVersion.get();
    }

    /** From now on each connection is asked for its state, because the pool may hand out a changed one. */
    public void expectVariedSessions() {
        sessionsVary = true;
    }

    boolean sessionsVary() {
        return sessionsVary;
    }

    WritingRoutineCheck routines() {
        return routines;
    }

    Plan plan(String sql, boolean prepared, Syntax syntax) {
        return sql.length() > MAX_CACHED_SQL_CHARS
                ? SqlAnalyzer.analyze(sql, syntax, prepared)
                : plans.get(new Text(sql, prepared, syntax), text -> SqlAnalyzer.analyze(sql, syntax, prepared));
    }
}
