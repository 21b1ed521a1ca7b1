package dev.tenon.tcc.internal;

import dev.tenon.client.internal.Client;
import dev.tenon.jdbccommon.internal.sql.JdbcTransaction;
import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** Local transactions by JDBC alone. */
public record JdbcTransactions(Client client, DataSource dataSource) implements LocalTransactions {
    @Override
    public <T extends @Nullable Object, E extends Throwable> T run(Body<T, E> body) throws SQLException, E {
        try (Connection connection = source().getConnection();
                JdbcTransaction transaction = new JdbcTransaction(connection)) {
            T result = body.run(connection);
            transaction.commit();
            return result;
        }
    }

    /**
     * If the undo log wraps this same pool, a try goes through that wrapper, which reports what it reads. In a lock
     * scope the wrapper would also lock its writes.
     */
    private DataSource source() {
        boolean isTry = client.context().stepReads() != null && !client.inLockScope();
        return isTry && client.wrappers().get(dataSource) instanceof DataSource wrapper ? wrapper : dataSource;
    }
}
