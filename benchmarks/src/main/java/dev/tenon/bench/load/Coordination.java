package dev.tenon.bench.load;

import dev.tenon.client.Action;
import java.sql.SQLException;
import javax.sql.DataSource;

/** What makes writes to several databases one transaction. */
interface Coordination {
    DataSource wrap(String name, DataSource pool) throws SQLException;

    /** Commits the work, or rolls it back if it throws. */
    void run(Action<Exception> work) throws Exception;

    /** See {@link Application#unfinished}. */
    long unfinished() throws SQLException;

    /** How many undo records the databases hold. */
    long undoRecords() throws SQLException;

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
        public long undoRecords() {
            return 0;
        }
    }
}
