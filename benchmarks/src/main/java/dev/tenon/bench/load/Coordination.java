package dev.tenon.bench.load;

import dev.tenon.client.Action;
import java.sql.SQLException;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import javax.sql.DataSource;

/** What makes writes to several databases one transaction. */
interface Coordination {
    /** A new client of the coordinator that the settings name. Seata has only one in a JVM. */
    static Coordination of(Fixture fixture) {
        if (fixture.has(Setting.TENON_ADDRESS)) {
            return new TenonCoordination(fixture);
        }
        return fixture.has(Setting.SEATA_ADDRESS) ? new SeataCoordination(fixture) : new None();
    }

    DataSource wrap(String name, DataSource pool) throws SQLException;

    /** Commits the work, or rolls it back if it throws. */
    void run(Action<Exception> work) throws Exception;

    /** Like {@link #run}, but so many in a hundred roll back after their work. Returns whether this one committed. */
    default boolean runOrChangeMind(int percent, Action<Exception> work) throws Exception {
        try {
            run(() -> {
                work.run();
                if (ThreadLocalRandom.current().nextInt(100) < percent) {
                    throw new ChangeOfMindException();
                }
            });
            return true;
        } catch (ChangeOfMindException rolledBack) {
            return false;
        }
    }

    /** This thread's global transaction, for another service to join. */
    String xid();

    void join(String xid, Action<Exception> work) throws Exception;

    /** See {@link Application#unfinished}. */
    long unfinished() throws SQLException;

    /** What is left behind, once nothing is unfinished. */
    Optional<String> audit() throws SQLException;

    final class ChangeOfMindException extends Exception {}

    /** The ceiling: each write commits by itself. */
    final class None implements Coordination {
        @Override
        public DataSource wrap(String name, DataSource pool) {
            return pool;
        }

        @Override
        public void run(Action<Exception> work) throws Exception {
            work.run();
        }

        @Override
        public long unfinished() {
            return 0;
        }

        @Override
        public Optional<String> audit() {
            return Optional.empty();
        }

        @Override
        public String xid() {
            return "none";
        }

        @Override
        public void join(String xid, Action<Exception> work) throws Exception {
            work.run();
        }
    }
}
