package dev.tenon.jdbc.internal.capture;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.tenon.jdbc.internal.sql.Analyzer;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.Syntax;

/** All that is known of one resource's database and of the SQL sent to it. Thread-safe. */
public final class Database {
    private static final long MAX_PLAN_CHARS = 2_000_000;

    /** A longer statement is one of a kind, and would push the useful plans out. */
    private static final int MAX_CACHED_SQL_CHARS = 50_000;

    private record Text(String sql, boolean prepared, Syntax syntax) {}

    private final Dialect dialect;
    private final SessionState usualSession;
    private final Tables tables;
    private final Routines routines;
    private final Cache<Text, Plan> plans = Caffeine.newBuilder()
            .maximumWeight(MAX_PLAN_CHARS)
            .<Text, Plan>weigher((text, plan) -> text.sql.length())
            .executor(Runnable::run)
            .build();
    private volatile boolean sessionsVary;

    public Database(Dialect dialect, SessionState usualSession, Policy policy) {
        this.dialect = dialect;
        this.usualSession = usualSession;
        tables = new Tables(dialect, policy, usualSession.schema());
        routines = new Routines(dialect.catalogue(), policy);
    }

    public Dialect dialect() {
        return dialect;
    }

    public Tables tables() {
        return tables;
    }

    /** The state of a connection as the pool makes it. */
    public SessionState usualSession() {
        return usualSession;
    }

    /** Forgets the catalogue, as after DDL. */
    public void forgetSchema() {
        tables.forgetAll();
        routines.forgetAll();
    }

    /** From now on each connection is asked for its state, because the pool may hand out a changed one. */
    public void expectVariedSessions() {
        sessionsVary = true;
    }

    boolean sessionsVary() {
        return sessionsVary;
    }

    Routines routines() {
        return routines;
    }

    Plan plan(String sql, boolean prepared, Syntax syntax) {
        return sql.length() > MAX_CACHED_SQL_CHARS
                ? Analyzer.analyze(sql, syntax, prepared)
                : plans.get(new Text(sql, prepared, syntax), text -> Analyzer.analyze(sql, syntax, prepared));
    }
}
