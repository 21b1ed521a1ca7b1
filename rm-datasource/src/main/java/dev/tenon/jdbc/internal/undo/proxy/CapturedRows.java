package dev.tenon.jdbc.internal.undo.proxy;

import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbccommon.internal.proxy.JdbcProxy;
import dev.tenon.jdbccommon.internal.proxy.ResultSetProxy;
import java.lang.reflect.Method;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The rows of statements that Tenon ran for the application, one result after another, without Tenon's own columns. */
final class CapturedRows extends ResultSetProxy {
    private final Statement statement;
    private final List<StatementResult.Rows> parts;
    private int part;

    private CapturedRows(UndoConnection connection, Statement statement, List<StatementResult.Rows> parts) {
        super(connection, statement, parts.get(0).set());
        this.statement = statement;
        this.parts = parts;
    }

    static ResultSet of(UndoConnection connection, Statement statement, List<StatementResult.Rows> parts) {
        return new CapturedRows(connection, statement, parts).proxy();
    }

    @Override
    protected ResultSet current() {
        return parts.get(part).set();
    }

    @Override
    protected @Nullable Object handle(Method method, Object[] arguments) throws SQLException {
        String name = method.getName();
        if (name.startsWith("get") && arguments.length > 0 && arguments[0] instanceof Integer column) {
            requireShown(column);
        }
        return switch (name) {
            case "next" -> next();
            case "getType" -> statement.getResultSetType();
            case "getMetaData" ->
                proxy(ResultSetMetaData.class, new VisibleColumns(current().getMetaData()));
            case "close" -> {
                for (StatementResult.Rows rows : parts) {
                    rows.set().close();
                }
                if (!statement.isClosed() && statement.isCloseOnCompletion()) {
                    statement.close();
                }
                yield null;
            }
            default -> super.handle(method, arguments);
        };
    }

    private boolean next() throws SQLException {
        while (!current().next()) {
            if (part == parts.size() - 1) {
                return false;
            }
            part++;
        }
        return true;
    }

    private int shownColumns() throws SQLException {
        return current().getMetaData().getColumnCount() - parts.get(part).hiddenColumns();
    }

    private void requireShown(int column) throws SQLException {
        if (parts.get(part).hiddenColumns() > 0 && column > shownColumns()) {
            throw new SQLException("The result has no column " + column + ".", "07009");
        }
    }

    private final class VisibleColumns extends JdbcProxy<ResultSetMetaData> {
        private final int columns = shownColumns();

        VisibleColumns(ResultSetMetaData target) throws SQLException {
            super(target);
        }

        @Override
        protected @Nullable Object handle(Method method, Object[] arguments) throws SQLException {
            return method.getName().equals("getColumnCount") ? (Object) columns : forward(method, arguments);
        }
    }
}
