package dev.tenon.jdbc;

import dev.tenon.client.RolledBackException;
import dev.tenon.client.Tenon;
import dev.tenon.client.TenonException;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.Xid;
import dev.tenon.jdbc.AffectedStatements.Candidate;
import dev.tenon.jdbc.HistoryCall.Boundary;
import dev.tenon.jdbc.HistoryCall.Sql;
import dev.tenon.jdbc.Turns.Request;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * One global transaction or lock scope of a {@link History}. Most are a single query, since each further read could roll
 * the transaction back by itself, and so hide one that Tenon overlooked.
 */
final class RandomTransaction implements Callable<RandomTransaction> {
    private static final AtomicInteger CONNECTIONS = new AtomicInteger();
    private static final Pattern STAMP = Pattern.compile("T\\d+");

    record Service(Tenon tenon, DataSource source) {}

    /** What the transactions of one history share. */
    record Stage(
            Target target,
            SqlGrammar grammar,
            List<Service> services,
            TransactionOptions options,
            History history,
            AffectedStatements affected,
            Set<String> undecided) {}

    /** The transaction ends in a rollback that it has chosen, or that a lock has forced on it. */
    private static final class GivenUpException extends RuntimeException {
        GivenUpException(@Nullable SQLException cause) {
            super(cause);
        }
    }

    final String name;
    final Turns.Player player;
    final boolean readOnly;
    final boolean rollsBack;
    boolean committed;

    @Nullable
    RuntimeException failure;

    /** Its only statement, if it is to meet an undecided write. */
    final @Nullable Candidate aimed;

    private final Stage stage;
    private final Random random;
    private final boolean lockScope;
    private int statements;
    private boolean begun;
    private boolean sawUndecidedWrite;

    RandomTransaction(int number, Stage stage, Turns turns, Random random, @Nullable Candidate aimed) {
        this.aimed = aimed;
        this.stage = stage;
        this.random = random;
        name = "T" + number;
        lockScope = oneIn(8) && stage.options == TransactionOptions.defaults();
        readOnly = aimed != null ? aimed.rule().equals(SqlGrammar.QUERY) : !oneIn(3);
        rollsBack = aimed == null && !readOnly && !lockScope && oneIn(2);
        player = turns.newPlayer(lockScope);
    }

    @Override
    public RandomTransaction call() throws Exception {
        int home = random.nextInt(2);
        Tenon tenon = stage.services.get(home).tenon;
        try (Session first = new Session(stage.services.get(home))) {
            if (oneIn(8)) {
                first.takeSnapshot();
            }
            begun = true;
            if (lockScope) {
                tenon.withGlobalLock(() -> work(first, tenon, null));
            } else {
                stage.undecided.add(name);
                tenon.run(stage.options, () -> work(first, tenon, stage.services.get(1 - home)));
            }
            committed = true;
            stage.history.markCommitted(name);
        } catch (RolledBackException | GivenUpException e) {
            failure = e;
        } finally {
            stage.undecided.remove(name);
            player.finish();
        }
        return this;
    }

    boolean committedOnUndecidedWrite() {
        return committed && sawUndecidedWrite;
    }

    private void work(Session first, Tenon tenon, @Nullable Service other) throws Exception {
        boolean joined = other != null && oneIn(3) && (aimed == null || !first.explicit);
        try (first) {
            if (!joined || first.explicit || (aimed == null && oneIn(3))) {
                first.work();
            }
        }
        if (joined) {
            Xid xid = tenon.current().orElseThrow();
            other.tenon.join(xid, () -> {
                try (Session session = new Session(other)) {
                    session.work();
                }
            });
        }
        player.await(rollsBack ? Request.ROLLBACK : Request.COMMIT);
        stage.undecided.remove(name);
        if (rollsBack) {
            throw new GivenUpException(null);
        }
    }

    private Candidate anyStatement() {
        String rule = readOnly || oneIn(5) ? SqlGrammar.QUERY : oneIn(7) ? SqlGrammar.LOCKING_READ : SqlGrammar.WRITE;
        return new Candidate(rule, Sql.inAnyManner(stage.grammar.any(rule, random, name + "." + ++statements), random));
    }

    private boolean oneIn(int times) {
        return random.nextInt(times) == 0;
    }

    /** One loan of a connection. */
    private final class Session implements AutoCloseable {
        private final int id = CONNECTIONS.incrementAndGet();
        private final Connection connection;
        private final int isolation;
        private boolean explicit;
        private boolean changed;

        Session(Service service) throws SQLException {
            connection = service.source.getConnection();
            int[] levels = {
                Connection.TRANSACTION_READ_COMMITTED,
                Connection.TRANSACTION_REPEATABLE_READ,
                Connection.TRANSACTION_SERIALIZABLE
            };
            isolation = levels[random.nextInt(levels.length)];
            perform(new HistoryCall.Isolation(isolation));
        }

        /** Starts a local transaction before the global one. */
        void takeSnapshot() throws InterruptedException {
            begin();
            send("SELECT COUNT(*) FROM customer, purchase");
        }

        void work() throws InterruptedException {
            do {
                if (!explicit && oneIn(3)) {
                    begin();
                }
                if (explicit) {
                    localTransaction();
                } else {
                    statement();
                }
            } while (aimed == null && oneIn(5));
        }

        private void begin() {
            perform(Boundary.BEGIN);
            explicit = true;
        }

        private void localTransaction() throws InterruptedException {
            boolean usable;
            do {
                usable = oneIn(5) ? statementAfterSavepoint() : statement();
            } while (usable && aimed == null && oneIn(2));
            boolean commits = player.await(Request.READ) && usable && !oneIn(6);
            perform(commits ? Boundary.COMMIT : Boundary.ROLLBACK);
            explicit = false;
            player.releaseLocks();
            afterLocalEnd(commits);
        }

        private boolean statementAfterSavepoint() throws InterruptedException {
            boolean changedBefore = changed;
            if (!send("SAVEPOINT mark")) {
                return false;
            }
            if (!statement() || oneIn(2)) {
                changed = changedBefore;
                return send("ROLLBACK TO SAVEPOINT mark");
            }
            return true;
        }

        /** Returns whether the local transaction can go on. */
        private boolean statement() throws InterruptedException {
            Candidate next = aimed != null ? aimed : anyStatement();
            boolean writes = next.rule().equals(SqlGrammar.WRITE);
            if (!awaitTurn(!next.rule().equals(SqlGrammar.QUERY))) {
                return false;
            }
            boolean drawsAim = writes && !explicit && !lockScope && aimed == null && (rollsBack || oneIn(3));
            String result = drawsAim
                    ? stage.affected.around(next.sql(), () -> perform(next.sql()), random)
                    : perform(next.sql());
            sawUndecidedWrite |= STAMP.matcher(result)
                    .results()
                    .map(MatchResult::group)
                    .anyMatch(writer -> !writer.equals(name) && stage.undecided.contains(writer));
            changed |= writes && HistoryCall.changedRows(result);
            if (!explicit) {
                afterLocalEnd(true);
            }
            return !result.startsWith(HistoryCall.CONSTRAINT_ERROR) || stage.target != Target.POSTGRESQL;
        }

        /** What a lock scope has committed stands, whatever becomes of the scope. */
        private void afterLocalEnd(boolean commits) {
            if (lockScope && commits && changed) {
                stage.history.markCommitted(name);
            }
            changed = false;
        }

        /** Returns false if the transaction has been told to end instead. */
        private boolean send(String sql) throws InterruptedException {
            boolean hasTurn = awaitTurn(false);
            if (hasTurn) {
                perform(Sql.plain(sql));
            }
            return hasTurn;
        }

        private boolean awaitTurn(boolean writesOrLocks) throws InterruptedException {
            boolean locks = writesOrLocks
                    || (explicit && stage.target.speaksMySql() && isolation == Connection.TRANSACTION_SERIALIZABLE);
            boolean hasTurn = player.await(locks ? Request.LOCK : Request.READ);
            if (hasTurn && locks && explicit) {
                player.holdLocks();
            }
            return hasTurn;
        }

        private String perform(HistoryCall call) {
            try {
                String result = call.runOn(connection);
                stage.history.add(name, id, call, result, begun);
                return result;
            } catch (SQLException e) {
                if (String.valueOf(e.getSQLState()).startsWith("40") || e.getCause() instanceof TenonException) {
                    throw new GivenUpException(e);
                }
                throw new AssertionError(name + " failed with state " + e.getSQLState() + " in " + call, e);
            }
        }

        @Override
        public void close() throws SQLException {
            try {
                connection.close();
            } finally {
                player.releaseLocks();
            }
        }
    }
}
