package dev.tenon.jdbc.internal.h2;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.Column.Kind;
import dev.tenon.jdbc.internal.schema.NumberHasher;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.SimpleHasher;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.TextHasher;
import dev.tenon.jdbc.internal.schema.ValueHasher;
import dev.tenon.jdbc.internal.undo.capture.RowConditions;
import dev.tenon.jdbc.internal.undo.capture.StarRowFormat;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** H2's images. Its driver hands over the engine's own values, and their text depends on no setting. */
final class H2RowFormat extends StarRowFormat {
    /** Starts the image of a string with half a surrogate pair, which UTF-8 cannot spell. No UTF-8 has this byte. */
    private static final byte UTF_16 = (byte) 0xff;

    static Kind kindOf(String dataType) {
        return switch (dataType.toUpperCase(Locale.ROOT)) {
            case "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "NUMERIC" -> Kind.NUMBER;
            case "BINARY", "BINARY VARYING", "BINARY LARGE OBJECT", "JAVA_OBJECT", "GEOMETRY", "JSON" -> Kind.BYTES;
            case "ARRAY" -> Kind.LITERAL;
            default -> Kind.TEXT;
        };
    }

    /** A database's collation is one of Java's, which may ignore any character. */
    static ValueHasher hasherOf(String dataType, int scale, boolean collated) {
        return switch (dataType.toUpperCase(Locale.ROOT)) {
            case "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "NUMERIC" -> new NumberHasher(scale);
            case "CHARACTER", "CHARACTER VARYING" -> collated ? SimpleHasher.NONE : TextHasher.EXACT;
            case "VARCHAR_IGNORECASE" -> collated ? SimpleHasher.NONE : TextHasher.FOLDED;
            case "ENUM" -> new TextHasher(TextHasher.Alphabet.FOLDED, true);
            case "BINARY", "BINARY VARYING" -> SimpleHasher.BYTES;
            case "BOOLEAN" -> SimpleHasher.BOOLEAN;
            case "UUID" -> SimpleHasher.UUID;
            case "DATE" -> SimpleHasher.DATE;
            default -> SimpleHasher.NONE;
        };
    }

    @Override
    public @Nullable ByteString value(Column column, ResultSet result, int position) throws SQLException {
        if (column.kind() == Kind.BYTES) {
            return RowImage.bytes(result.getBytes(position));
        }
        String text = result.getString(position);
        return text == null ? null : encode(column.kind() == Kind.LITERAL ? spell(result, position) : text);
    }

    @Override
    public Sql literal(Column column, ByteString value) {
        Sql literal = switch (column.kind()) {
            case BYTES -> Sql.of("?", (Object) value.toByteArray());
            case NUMBER -> Sql.of("?", new BigDecimal(decode(value)));
            case LITERAL -> Sql.of(decode(value));
            default -> Sql.of("?", decode(value));
        };
        return typed(column, literal);
    }

    /** Text may be compared without regard to case, and a number without regard to its scale. */
    @Override
    public Sql hasImage(Column column, Sql expression, ByteString image) {
        String bytes = column.kind() == Kind.BYTES
                ? "CAST(" + Sql.HOLE + " AS VARBINARY)"
                : "STRINGTOUTF8(CAST(" + Sql.HOLE + " AS VARCHAR))";
        return Sql.fill(bytes, expression)
                .add(" = ")
                .add(Sql.fill(bytes, Sql.fill(column.castTemplate(), literal(column, image))));
    }

    /** H2 searches a list of constants as a set, but walks a list of parameters for each row. */
    @Override
    public Sql matchesAny(
            Table table, String qualifier, List<Integer> columns, List<List<@Nullable ByteString>> tuples) {
        if (tuples.size() == 1) {
            return super.matchesAny(table, qualifier, columns, tuples);
        }
        List<List<Sql>> constants = tuples.stream()
                .map(tuple -> IntStream.range(0, columns.size())
                        .mapToObj(i -> constant(table.column(columns.get(i)), tuple.get(i)))
                        .toList())
                .toList();
        return RowConditions.matchesAny(table, qualifier, columns, constants);
    }

    @Override
    public Sql asResidualFilter(Sql among, int keys) {
        return Sql.of("(").add(among).add(" IS TRUE)");
    }

    @Override
    public String namespaceProbe() {
        return "CONCAT(CURRENT_SCHEMA, ' ', CURRENT_PATH)";
    }

    private static String quoted(String text) {
        return "'" + text.replace("'", "''") + "'";
    }

    private static Sql constant(Column column, @Nullable ByteString value) {
        if (value == null) {
            return Sql.of("NULL");
        }
        String constant = switch (column.kind()) {
            case BYTES -> hex(value.toByteArray());
            case NUMBER, LITERAL -> decode(value);
            default -> quoted(decode(value));
        };
        return typed(column, Sql.of(constant));
    }

    /** Numbers and strings stay as they are: a parent's value must not be cut to fit a narrower child column. */
    private static Sql typed(Column column, Sql value) {
        boolean string =
                column.type().startsWith("CHARACTER VARYING") || column.type().startsWith("VARCHAR");
        return column.kind() == Kind.NUMBER || (string && column.kind() == Kind.TEXT)
                ? value
                : Sql.fill(column.castTemplate(), value);
    }

    /** A literal that a cast to the column's type turns back into this value. */
    private static String spell(ResultSet result, int position) throws SQLException {
        String text = result.getString(position);
        if (text == null) {
            return "NULL";
        }
        String type = result.getMetaData().getColumnTypeName(position).toUpperCase(Locale.ROOT);
        if (result.getMetaData().getColumnType(position) == Types.ARRAY) {
            StringJoiner array = new StringJoiner(", ", "ARRAY[", "]");
            try (ResultSet elements = result.getArray(position).getResultSet()) {
                while (elements.next()) {
                    array.add(spell(elements, 2));
                }
            }
            return array.toString();
        }
        return kindOf(type.replaceFirst("\\(.*", "")) == Kind.BYTES ? hex(result.getBytes(position)) : quoted(text);
    }

    private static String hex(byte[] bytes) {
        return "X'" + HexFormat.of().formatHex(bytes) + "'";
    }

    private static ByteString encode(String text) {
        if (text.codePoints().noneMatch(point -> Character.getType(point) == Character.SURROGATE)) {
            return ByteString.copyFromUtf8(text);
        }
        ByteBuffer units = ByteBuffer.allocate(1 + Character.BYTES * text.length());
        units.put(UTF_16).asCharBuffer().put(text);
        return ByteString.copyFrom(units.array());
    }

    private static String decode(ByteString image) {
        return !image.isEmpty() && image.byteAt(0) == UTF_16
                ? image.substring(1).asReadOnlyByteBuffer().asCharBuffer().toString()
                : image.toStringUtf8();
    }
}
