package dev.tenon.jdbccommon.internal.proxy;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** A call of the application's, to be made on the driver's own object. */
public interface DriverCall {
    @Nullable
    Object make() throws SQLException;
}
