package dev.tenon.tcc.internal;

import dev.tenon.jdbccommon.internal.sql.JdbcTransaction;
import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** Local transactions by JDBC alone. */
public record JdbcTransactions(DataSource dataSource) implements LocalTransactions {
    @Override
    public <T extends @Nullable Object, E extends Throwable> T run(Body<T, E> body) throws SQLException, E {
        try (Connection connection = dataSource.getConnection();
                JdbcTransaction transaction = new JdbcTransaction(connection)) {
            T result = body.run(connection);
            transaction.commit();
            return result;
        }
    }
}
