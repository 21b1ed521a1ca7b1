package dev.tenon.jdbc;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import org.h2.api.Trigger;

/** H2's functions and triggers are Java classes. These write to the {@code account} table of the SQL cases. */
public final class H2Routines implements Trigger {
    public static int spend(Connection connection, int who) throws SQLException {
        // H2 calls a function with this URL only to learn the shape of its result.
        if (!connection.getMetaData().getURL().equals("jdbc:columnlist:connection")) {
            try (PreparedStatement update =
                    connection.prepareStatement("UPDATE account SET balance = 0 WHERE id = ?")) {
                update.setInt(1, who);
                update.executeUpdate();
            }
        }
        return who;
    }

    @Override
    public void fire(Connection connection, Object[] oldRow, Object[] newRow) throws SQLException {
        spend(connection, 1);
    }
}
