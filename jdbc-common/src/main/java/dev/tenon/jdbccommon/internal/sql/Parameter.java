package dev.tenon.jdbccommon.internal.sql;

import java.sql.PreparedStatement;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** A value that can be bound any number of times, at any position. */
public interface Parameter {
    void bind(PreparedStatement statement, int position) throws SQLException;

    /** The value as the application gave it. */
    @Nullable
    Object value();

    /** False if the driver may convert, round or cut the {@link #value}. */
    default boolean isSentAsGiven() {
        return true;
    }

    /** False if the application could change or free what a later {@link #bind} would send. */
    default boolean isFixed() {
        return true;
    }

    static Parameter of(Object value) {
        record Plain(@Override Object value) implements Parameter {
            @Override
            public void bind(PreparedStatement statement, int position) throws SQLException {
                statement.setObject(position, value);
            }
        }
        return new Plain(value);
    }
}
