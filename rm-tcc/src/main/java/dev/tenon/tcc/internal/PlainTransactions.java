package dev.tenon.tcc.internal;

import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** Local transactions by JDBC alone. */
public final class PlainTransactions implements LocalTransactions {
    private final DataSource dataSource;

    public PlainTransactions(DataSource dataSource) {
        this.dataSource = dataSource;
    }

    @Override
    public <T extends @Nullable Object, E extends Throwable> T run(Body<T, E> body) throws SQLException, E {
        try (Connection connection = dataSource.getConnection()) {
            boolean autoCommit = connection.getAutoCommit();
            connection.setAutoCommit(false);
            T result;
            try {
                result = body.run(connection);
                connection.commit();
            } catch (Throwable failure) {
                try {
                    connection.rollback();
                    connection.setAutoCommit(autoCommit);
                } catch (SQLException trouble) {
                    failure.addSuppressed(trouble);
                }
                throw failure;
            }
            connection.setAutoCommit(autoCommit);
            return result;
        }
    }
}
