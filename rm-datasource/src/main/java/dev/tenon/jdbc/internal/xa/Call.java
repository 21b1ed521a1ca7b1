package dev.tenon.jdbc.internal.xa;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** A call to the driver. */
interface Call {
    @Nullable
    Object run() throws SQLException;
}
