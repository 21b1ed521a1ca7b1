package dev.tenon.jdbccommon.internal.sql;

import java.math.BigDecimal;
import java.sql.JDBCType;
import java.sql.Types;
import java.time.LocalDate;
import java.util.UUID;

/** What the methods of {@code PreparedStatement} that set a parameter do to its value. */
public final class ParameterSetters {
    private ParameterSetters() {}

    /**
     * Whether the call leaves the value as it is. A target type, a scale, a length or a calendar may not.
     *
     * @param arguments the position, the value and any others
     */
    public static boolean keepsValue(String setter, Object[] arguments) {
        if (arguments.length == 2) {
            return !setter.endsWith("Stream");
        } else if (arguments.length > 3 || !setter.equals("setObject")) {
            return false;
        }
        Object target = arguments[2] instanceof JDBCType type ? type.getVendorTypeNumber() : arguments[2];
        return target instanceof Integer type && fits(arguments[1], type);
    }

    private static boolean fits(Object value, int type) {
        return switch (type) {
            case Types.CHAR, Types.VARCHAR, Types.LONGVARCHAR, Types.NCHAR, Types.NVARCHAR -> value instanceof String;
            // A driver may serialise a string that is given this type.
            case Types.OTHER -> value instanceof UUID;
            case Types.TINYINT -> value instanceof Byte;
            case Types.SMALLINT -> value instanceof Short || fits(value, Types.TINYINT);
            case Types.INTEGER -> value instanceof Integer || fits(value, Types.SMALLINT);
            case Types.BIGINT -> value instanceof Long || fits(value, Types.INTEGER);
            // With no scale given, a driver may round to a whole number.
            case Types.NUMERIC, Types.DECIMAL -> value instanceof BigDecimal number && number.scale() == 0;
            case Types.BOOLEAN, Types.BIT -> value instanceof Boolean;
            case Types.BINARY, Types.VARBINARY, Types.LONGVARBINARY -> value instanceof byte[];
            case Types.DATE -> value instanceof LocalDate;
            default -> false;
        };
    }
}
