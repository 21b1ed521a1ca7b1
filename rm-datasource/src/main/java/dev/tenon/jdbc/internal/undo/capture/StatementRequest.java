package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbccommon.internal.sql.Parameter;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One execution that the application asked for.
 *
 * @param parameters by number from 0; null where none was set
 * @param maxRows the most rows that it wants back; 0 for all
 * @param isTimed whether it set a query timeout
 * @param viaExecuteUpdate whether it called executeUpdate
 */
public record StatementRequest(
        String sql,
        boolean prepared,
        List<@Nullable Parameter> parameters,
        Keys keys,
        int maxRows,
        boolean isTimed,
        boolean viaExecuteUpdate,
        SqlRunner.StatementListener listener) {

    /** Sets the parameters on a statement with the same SQL. */
    public void bind(PreparedStatement statement) throws SQLException {
        for (int i = 0; i < parameters.size(); i++) {
            Parameter parameter = parameters.get(i);
            if (parameter != null) {
                parameter.bind(statement, i + 1);
            }
        }
    }

    /** Whether it would be sent with the same values after the application's call has returned. */
    public boolean hasFixedParameters() {
        for (Parameter parameter : parameters) {
            if (parameter != null && !parameter.isFixed()) {
                return false;
            }
        }
        return true;
    }

    /** This execution, with other SQL. */
    public StatementRequest rewritten(Sql other, int otherMaxRows) {
        return new StatementRequest(
                other.text(),
                prepared || other.hasParameters(),
                new ArrayList<>(other.parameters()),
                keys,
                otherMaxRows,
                isTimed,
                viaExecuteUpdate,
                listener);
    }

    /** Which generated keys are wanted: those named, those numbered from 1, or else the driver's choice. */
    public record Keys(boolean wanted, List<String> names, List<Integer> positions) {
        public static final Keys NONE = new Keys(false, List.of(), List.of());
        public static final Keys DRIVERS_CHOICE = new Keys(true, List.of(), List.of());

        PreparedStatement prepare(Connection connection, String sql) throws SQLException {
            if (!names.isEmpty()) {
                return connection.prepareStatement(sql, names.toArray(String[]::new));
            }
            if (!positions.isEmpty()) {
                return connection.prepareStatement(sql, positionArray());
            }
            return wanted
                    ? connection.prepareStatement(sql, Statement.RETURN_GENERATED_KEYS)
                    : connection.prepareStatement(sql);
        }

        boolean execute(Statement statement, String sql) throws SQLException {
            if (!names.isEmpty()) {
                return statement.execute(sql, names.toArray(String[]::new));
            }
            if (!positions.isEmpty()) {
                return statement.execute(sql, positionArray());
            }
            return wanted ? statement.execute(sql, Statement.RETURN_GENERATED_KEYS) : statement.execute(sql);
        }

        private int[] positionArray() {
            return positions.stream().mapToInt(Integer::intValue).toArray();
        }
    }
}
