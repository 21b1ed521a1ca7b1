package dev.tenon.jdbc.internal.xa;

import dev.tenon.jdbc.internal.Dialects;
import dev.tenon.jdbc.internal.sql.LeadingKeyword;
import dev.tenon.jdbccommon.internal.proxy.DriverCall;
import dev.tenon.jdbccommon.internal.proxy.StatementFactory;
import dev.tenon.jdbccommon.internal.proxy.StatementProxy;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Runs its SQL in the right local transaction, and names the texts that may control transactions or the session. */
final class XaStatementProxy extends StatementProxy {
    private final XaConnectionProxy connection;
    private final List<String> preparedControls;
    private final List<String> batchedControls = new ArrayList<>();

    XaStatementProxy(XaConnectionProxy connection, StatementFactory factory, Statement target) {
        super(connection, factory, target);
        this.connection = connection;
        preparedControls = controls(preparedSql);
    }

    @Override
    protected @Nullable Object execute(String methodName, Object[] arguments, DriverCall call) throws SQLException {
        return connection.execute(arguments.length > 0 ? controls((String) arguments[0]) : preparedControls, call);
    }

    @Override
    protected @Nullable Object executeBatch(boolean large, DriverCall call) throws SQLException {
        return connection.execute(preparedControls.isEmpty() ? batchedControls : preparedControls, () -> {
            batchedControls.clear();
            return call.make();
        });
    }

    @Override
    protected void onAddBatch(@Nullable String sql) {
        batchedControls.addAll(controls(sql));
    }

    @Override
    protected @Nullable Object other(String methodName, Object[] arguments, DriverCall call) throws SQLException {
        switch (methodName) {
            case "clearBatch" -> batchedControls.clear();
            case "close" -> connection.forget(target);
            default -> {}
        }
        return call.make();
    }

    private static List<String> controls(@Nullable String sql) {
        return sql != null && LeadingKeyword.of(sql, Dialects.SETTING_WORDS).mayControl(sql) ? List.of(sql) : List.of();
    }
}
