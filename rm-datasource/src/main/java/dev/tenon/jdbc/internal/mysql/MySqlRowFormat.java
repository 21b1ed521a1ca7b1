package dev.tenon.jdbc.internal.mysql;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.Column.Kind;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.TableDefinition;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.TableRef;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.undo.capture.RowConditions;
import dev.tenon.jdbc.internal.undo.capture.StarRowFormat;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.math.BigDecimal;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Images are the server's own bytes, and go back as hexadecimal literals. So no setting of the driver, and neither the
 * session's character set nor its time zone, has a say in them.
 */
final class MySqlRowFormat extends StarRowFormat {
    static final String ALL_ROWS = "18446744073709551615";
    static final String SHARE_LOCK = " LOCK IN SHARE MODE";

    private static final Pattern NUMBER = Pattern.compile("-?[0-9.]+(e[-+]?[0-9]+)?");
    private static final int STATEMENT_OVERHEAD_BYTES = 32 * 1024;

    private final ServerTraits server;
    private final AtomicLong queries = new AtomicLong();

    MySqlRowFormat(ServerTraits server) {
        this.server = server;
    }

    static String hex(ByteString value) {
        return "x'" + HexFormat.of().formatHex(value.toByteArray()) + "'";
    }

    @Override
    public String quote(String name) {
        return '`' + name.replace("`", "``") + '`';
    }

    @Override
    public String image(Table table, String qualifier) {
        return super.image(table, qualifier) + pastMetadataCache();
    }

    /** Makes a query's text new to a driver that would take its columns to be those that it had the last time. */
    String pastMetadataCache() {
        return server.cachesMetadata() ? " /* " + queries.incrementAndGet() + " */" : "";
    }

    @Override
    public Sql hasImage(Column column, Sql expression, ByteString image) {
        return selectItem(column, expression)
                .add(" = ")
                .add(column.imageTemplate().isEmpty() ? literal(column, image) : Sql.of("_binary " + hex(image)));
    }

    @Override
    public @Nullable ByteString value(Column column, ResultSet result, int position) throws SQLException {
        if (column.kind() == Kind.NUMBER && column.imageTemplate().isEmpty()) {
            BigDecimal number = result.getBigDecimal(position);
            return number == null ? null : ByteString.copyFromUtf8(number.toPlainString());
        }
        return RowImage.bytes(result.getBytes(position));
    }

    @Override
    public Sql literal(Column column, ByteString value) {
        return Sql.of(
                switch (column.kind()) {
                    case NUMBER -> number(value, column.type().equals(MySqlColumn.APPROXIMATE));
                    case INSTANT -> TimestampImages.literal(value);
                    case JSON -> JsonImage.of(value).literal();
                    case TEXT, LITERAL -> "_" + column.type() + " " + hex(value);
                    case BYTES -> "_binary " + hex(value);
                });
    }

    @Override
    public Sql matchesAny(
            Table table, String qualifier, List<Integer> columns, List<List<@Nullable ByteString>> tuples) {
        if (tuples.isEmpty()
                || columns.stream().noneMatch(column -> table.column(column).kind() == Kind.INSTANT)) {
            return super.matchesAny(table, qualifier, columns, tuples);
        }
        List<Sql> names = RowConditions.names(table, qualifier, columns);
        return anyTuple(tuples, columns.size(), (i, value) -> {
            Column column = table.column(columns.get(i));
            String name = names.get(i).text();
            return value != null && column.kind() == Kind.INSTANT
                    ? Sql.of(TimestampImages.isAt(name, value))
                    : Sql.of(name + " = ").add(literalOrNull(column, value));
        });
    }

    /** A condition that one of the tuples matches in every position. {@code term} compares a position with a value. */
    static Sql anyTuple(
            List<List<@Nullable ByteString>> tuples, int width, BiFunction<Integer, @Nullable ByteString, Sql> term) {
        List<Sql> choices = new ArrayList<>();
        for (List<@Nullable ByteString> tuple : tuples) {
            List<Sql> terms = new ArrayList<>();
            for (int i = 0; i < width; i++) {
                terms.add(term.apply(i, tuple.get(i)));
            }
            choices.add(Sql.join(" AND ", terms));
        }
        return Sql.of("(").add(Sql.join(" OR ", choices)).add(")");
    }

    @Override
    public void requireRestorable(RowChange change) throws StatementRefusedException {
        Table table = change.table();
        RowImage before = change.before();
        if (before == null) {
            return;
        }
        // Hexadecimal takes two characters for a byte.
        if (2 * before.bytes() + STATEMENT_OVERHEAD_BYTES > server.maxPacketBytes() && change.differs()) {
            throw table.writeRefused(
                    "a row of " + before.bytes() + " bytes would not fit in the statement that restores it",
                    "Raise the server's max_allowed_packet to twice that and restart the application.");
        }
        for (int column = 0; column < table.columns().size(); column++) {
            ByteString value = table.column(column).kind() == Kind.JSON ? before.value(column) : null;
            if (value != null && change.changed(column) && !JsonImage.of(value).isExact()) {
                throw table.writeRefused(
                        "a document in `" + table.column(column).name() + "` holds a date, bytes or decimals"
                                + " that JSON text cannot give back",
                        "Store such values as JSON strings.");
            }
        }
    }

    /** The optimiser would scan a small table, and lock all of it. */
    @Override
    public String keyHint(Table table) {
        for (TableDefinition.Index index : table.definition().indexes()) {
            if (index.isVisible()
                    && index.parts().size() == table.keyColumns().size()
                    && index.parts().stream()
                            .allMatch(part -> table.keyColumns().contains(table.position(part.column())))) {
                return " FORCE INDEX (" + quote(index.name()) + ")";
            }
        }
        return "";
    }

    @Override
    public String limit(long rows) {
        return " LIMIT " + rows;
    }

    @Override
    public String noLimit() {
        return " LIMIT " + ALL_ROWS;
    }

    @Override
    public Sql forQuery(TokenSpan slice, List<@Nullable Parameter> parameters) throws SQLException {
        return slice.hasSubquery() ? new LockedSubqueries(parameters, this).within(slice) : slice.toSql(parameters);
    }

    /** MySQL takes a JSON_TABLE for locked already, and rejects a clause that would cover it. */
    @Override
    public String lockOver(TokenSpan tables, String clause) {
        if (server.mariaDb() || !tables.hasAnyWord("JSON_TABLE")) {
            return clause;
        }
        List<String> named = TableRef.namedIn(tables);
        String strength = clause.equals(SHARE_LOCK) ? " FOR SHARE" : clause;
        return named.isEmpty() ? "" : strength + " OF " + String.join(", ", named);
    }

    @Override
    public String namespaceProbe() {
        return "DATABASE()";
    }

    private static String number(ByteString value, boolean approximate) {
        String text = value.toStringUtf8();
        if (!NUMBER.matcher(text).matches()) {
            throw new IllegalArgumentException("The image of a number is damaged.");
        }
        return approximate && text.indexOf('e') < 0 ? text + "e0" : text;
    }
}
