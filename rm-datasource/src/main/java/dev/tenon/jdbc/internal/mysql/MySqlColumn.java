package dev.tenon.jdbc.internal.mysql;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.Column.Kind;
import dev.tenon.jdbc.internal.schema.Column.Trait;
import dev.tenon.jdbc.internal.schema.ImageRule;
import dev.tenon.jdbc.internal.schema.NumberHasher;
import dev.tenon.jdbc.internal.schema.SimpleHasher;
import dev.tenon.jdbc.internal.schema.ValueHasher;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One row of the catalogue's COLUMNS, and how values of its type are imaged. */
record MySqlColumn(
        String name,
        String dataType,
        String columnType,
        boolean nullable,
        String defaultValue,
        String extra,
        String charset,
        String collation,
        long length,
        int precision,
        int scale,
        int fraction) {
    static final String FIELDS = "COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, IS_NULLABLE, COLUMN_DEFAULT, EXTRA,"
            + " CHARACTER_SET_NAME, COLLATION_NAME, CHARACTER_MAXIMUM_LENGTH, NUMERIC_PRECISION, NUMERIC_SCALE,"
            + " DATETIME_PRECISION";
    static final String INTEGER = "integer";
    static final String APPROXIMATE = "double";

    private static final String IT = Sql.HOLE;
    private static final String ASCII = "latin1";
    private static final Set<String> ASCII_BASED = Set.of("utf8mb4", "utf8mb3", "utf8", "latin1", "ascii");

    /** The server may round a sum of longer decimals. */
    private static final int EXACT_DIGITS = 38;

    private static final Map<String, Integer> INTEGER_BITS =
            Map.of("tinyint", 8, "smallint", 16, "mediumint", 24, "int", 32, "bigint", 64);

    static MySqlColumn read(ResultSet result, ServerTraits server) throws SQLException {
        String dataType = SqlRunner.text(result, 2).toLowerCase(Locale.ROOT);
        String extra = SqlRunner.text(result, 6).toUpperCase(Locale.ROOT);
        return new MySqlColumn(
                SqlRunner.text(result, 1),
                dataType,
                SqlRunner.text(result, 3).toLowerCase(Locale.ROOT),
                SqlRunner.text(result, 4).equals("YES"),
                defaultAsSql(result.getString(5), dataType, extra, server),
                extra,
                SqlRunner.text(result, 7),
                SqlRunner.text(result, 8),
                result.getLong(9),
                result.getInt(10),
                result.getInt(11),
                result.getInt(12));
    }

    /** The catalogue of MySQL escapes the quotes of an expression once more. */
    static String unescape(String expression) {
        return expression.replaceAll("\\\\(['\\\\])", "$1");
    }

    Column describe() {
        if (INTEGER_BITS.containsKey(dataType)) {
            // Drivers take TINYINT(1) for a boolean.
            String image = dataType.equals("tinyint") || columnType.contains("zerofill") ? bytes(IT + " + 0") : "";
            return column(Kind.NUMBER, INTEGER, image, clamped());
        }
        String dateTime = "CAST(" + IT + " AS DATETIME(" + fraction + "))";
        return switch (dataType) {
            case "decimal" -> {
                String cast = "CAST(" + IT + " AS DECIMAL(" + precision + ", " + scale + "))";
                yield column(Kind.NUMBER, dataType, "", cast);
            }
            // As text, a FLOAT has six digits. Multiplying keeps the sign of a zero.
            case "float", "double" -> {
                String rounded = columnType.contains(",") ? "ROUND(" + IT + ", " + scale + ")" : IT;
                String cast = "CAST(" + rounded + " AS " + dataType + ")";
                yield column(Kind.NUMBER, APPROXIMATE, bytes(IT + " * 1e0"), cast);
            }
            case "bit", "year" -> column(Kind.NUMBER, dataType, bytes(IT + " + 0"), "CAST(" + IT + " AS UNSIGNED)");
            case "date" -> column(Kind.TEXT, ASCII, bytes(IT), "CAST(" + IT + " AS DATE)");
            case "time" -> column(Kind.TEXT, ASCII, bytes(IT), "CAST(" + IT + " AS TIME(" + fraction + "))");
            case "datetime" -> column(Kind.TEXT, ASCII, bytes(IT), dateTime);
            case "timestamp" -> {
                String seconds = "IF(" + IT + " <=> NULL, NULL, COALESCE(UNIX_TIMESTAMP(" + IT + "), 0))";
                yield column(Kind.INSTANT, dataType, bytes(seconds), dateTime);
            }
            case "json" -> column(Kind.JSON, dataType, JsonImage.template(), "CAST(" + IT + " AS JSON)");
            case "uuid", "inet4", "inet6" -> {
                String image = bytes("CAST(" + IT + " AS CHAR CHARACTER SET latin1)");
                yield column(Kind.TEXT, ASCII, image, "CAST(" + IT + " AS " + dataType + ")");
            }
            case "binary" -> column(Kind.BYTES, dataType, "", "CAST(" + IT + " AS BINARY(" + length + "))");
            case "varbinary", "tinyblob", "blob", "mediumblob", "longblob" ->
                column(Kind.BYTES, dataType, "", "LEFT(" + bytes(IT) + ", " + length + ")");
            default -> charset.isEmpty() ? column(Kind.BYTES, dataType, bytes(IT), IT) : text();
        };
    }

    /** The rule for a table that has no trigger. */
    ImageRule imageRule() {
        // No image shows that a time has just been given ON UPDATE.
        if (extra.contains(" GENERATED") || dataType.equals("datetime") || dataType.equals("timestamp")) {
            return ImageRule.Fixed.UNSTEADY;
        } else if (INTEGER_BITS.containsKey(dataType)) {
            // The server's own arithmetic may be signed.
            BigInteger highest = highest().min(BigInteger.valueOf(Long.MAX_VALUE));
            return new ImageRule.Digits(false, 0, new BigDecimal(lowest()), new BigDecimal(highest));
        }
        return switch (dataType) {
            case "decimal" -> {
                BigDecimal highest = new BigDecimal(
                        BigInteger.TEN.pow(Math.min(precision, EXACT_DIGITS)).subtract(BigInteger.ONE), scale);
                yield new ImageRule.Digits(true, scale, isUnsigned() ? BigDecimal.ZERO : highest.negate(), highest);
            }
            // An image does not tell CHAR from ENUM, which stores its own spelling.
            case "varchar", "tinytext", "text", "mediumtext", "longtext" ->
                ASCII_BASED.contains(charset) ? new ImageRule.Ascii(length) : ImageRule.Fixed.STEADY;
            case "date" -> ImageRule.Fixed.DATE;
            default -> ImageRule.Fixed.STEADY;
        };
    }

    /** The lock form of an index over the start of this column. */
    String prefixForm(String quotedName, int prefix) {
        String start = "LEFT(" + IT + "." + quotedName + ", " + prefix + ")";
        return charset.isEmpty() ? "HEX(" + start + ")" : weights(start);
    }

    private Column text() {
        // A session may ask for CHAR values with their padding.
        String value = dataType.equals("char") ? "RTRIM(" + IT + ")" : IT;
        String cast = "LEFT(CONVERT(" + IT + " USING " + charset + "), " + length + ") COLLATE " + collation;
        boolean labelled = dataType.equals("enum") || dataType.equals("set");
        String stored = dataType.equals("char") ? "RTRIM(" + cast + ")" : cast;
        return column(Kind.TEXT, charset, bytes(value), stored, labelled ? "" : weights(value));
    }

    private String weights(String value) {
        boolean pads = !collation.contains("_0900_") && !collation.contains("nopad");
        return "HEX(WEIGHT_STRING(" + (pads ? "RTRIM(" + value + ")" : value) + "))";
    }

    private String clamped() {
        return "LEAST(GREATEST(CAST(" + IT + " AS DECIMAL(65, 0)), " + lowest() + "), " + highest() + ")";
    }

    private BigInteger lowest() {
        return isUnsigned() ? BigInteger.ZERO : highest().not();
    }

    private BigInteger highest() {
        int bits = Objects.requireNonNull(INTEGER_BITS.get(dataType));
        return BigInteger.ONE.shiftLeft(isUnsigned() ? bits : bits - 1).subtract(BigInteger.ONE);
    }

    private boolean isUnsigned() {
        return columnType.contains("unsigned");
    }

    /** MariaDB's catalogue gives SQL. MySQL's gives the bare value, unless it is an expression. */
    private static String defaultAsSql(
            @Nullable String defaultText, String dataType, String extra, ServerTraits server) {
        if (defaultText == null || server.mariaDb()) {
            return defaultText == null ? "" : defaultText;
        } else if (extra.contains("DEFAULT_GENERATED")) {
            return unescape(defaultText);
        }
        boolean spelled =
                dataType.equals("bit") || (dataType.contains("binary") && defaultText.matches("0x\\p{XDigit}+"));
        return spelled ? defaultText : "_utf8mb4 " + MySqlRowFormat.hex(ByteString.copyFromUtf8(defaultText));
    }

    private Column column(Kind kind, String type, String image, String cast) {
        return column(kind, type, image, cast, "");
    }

    private Column column(Kind kind, String type, String image, String cast, String lockForm) {
        Set<Trait> traits = Trait.where(Map.of(
                Trait.NULLABLE, nullable,
                Trait.GENERATED, extra.contains(" GENERATED"),
                Trait.AUTO_INCREMENT, extra.contains("AUTO_INCREMENT"),
                Trait.SELF_UPDATING, extra.contains("ON UPDATE"),
                Trait.INVISIBLE, extra.contains("INVISIBLE"),
                Trait.OWN_CHARSET, kind == Kind.TEXT && !charset.isEmpty()));
        return new Column(name, kind, type, image, cast, lockForm, defaultValue, traits, hasher());
    }

    private ValueHasher hasher() {
        return switch (dataType) {
            case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal" -> new NumberHasher(scale);
            case "bit" -> precision == 1 ? SimpleHasher.BOOLEAN : SimpleHasher.NONE;
            case "date" -> SimpleHasher.DATE;
            case "uuid" -> SimpleHasher.UUID;
            case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob" -> SimpleHasher.BYTES;
            case "char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum" ->
                MySqlCollations.hasher(collation, dataType.equals("enum"));
            default -> SimpleHasher.NONE;
        };
    }

    private static String bytes(String expression) {
        return "CAST(" + expression + " AS BINARY)";
    }
}
