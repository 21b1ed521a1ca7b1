package dev.tenon.jdbc.internal.postgres;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.StaleTableMetadataException;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.undo.capture.ImageReader;
import dev.tenon.jdbc.internal.undo.capture.RowConditions;
import dev.tenon.jdbc.internal.undo.capture.RowFormat;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * An image is the server's text for one row of the table's shape, its lock forms and its columns. Being a single text,
 * it is the same under any driver setting, and a prepared query for it outlives a change to the table.
 */
final class PostgresRowFormat implements RowFormat {
    /** More may not fit the hash table of a subquery, and would be searched one by one for each row. */
    private static final int MAX_CHECKED_KEYS = 10_000;

    private static final Set<String> INTEGERS = Set.of("pg_catalog.int2", "pg_catalog.int4", "pg_catalog.int8");
    private static final Pattern WHOLE_NUMBER = Pattern.compile("(-?\\d+)(\\.0*)?");

    /** A query's expressions are built once, and go when the description does. */
    private final Cache<Table, String> images =
            Caffeine.newBuilder().weakKeys().executor(Runnable::run).build();

    /** The same without the shape, for a statement that has {@link #isUnchanged} in its filter. */
    private final Cache<Table, String> uncheckedImages =
            Caffeine.newBuilder().weakKeys().executor(Runnable::run).build();

    /** A condition that holds if the table's {@link #shape} is as described. */
    static String isUnchanged(Table table, String qualifier) {
        String[] described = table.definition().shape().split("/", -1);
        String oid = "'" + described[0] + "'";
        // A sum costs several times as much as a look for any row.
        String triggers = described.length > 3
                ? triggerSum(oid) + " = " + described[3]
                : "NOT EXISTS (SELECT" + triggersOf(oid) + ")";
        return rowType(qualifier) + " = '" + described[1] + "' AND " + columnNames(table) + " = " + described[2]
                + " AND " + triggers;
    }

    /** An expression for the table that the qualifier means and for its column names and triggers as they are now. */
    private static String shape(Table table, String qualifier) {
        String described = table.definition().shape();
        String oid = described.substring(0, described.indexOf('/'));
        return "concat_ws('/', " + oid + ", " + rowType(qualifier) + ", " + columnNames(table) + ", "
                + triggerSum("'" + oid + "'") + ")";
    }

    private static String rowType(String qualifier) {
        return "pg_typeof(CASE WHEN false THEN " + qualifier + ".* END)::oid";
    }

    private static String columnNames(Table table) {
        return "(SELECT hashtext(row_to_json(tenon_names.*)::text) FROM (SELECT (NULL::" + table.sql()
                + ").*) tenon_names)";
    }

    private static String triggersOf(String oid) {
        return " FROM pg_catalog.pg_trigger WHERE tgrelid = " + oid + " AND tgenabled <> 'D'";
    }

    /** Each end of a foreign key is a trigger too. */
    static String triggerSum(String oid) {
        return "(SELECT sum(oid::int8)" + triggersOf(oid) + ")";
    }

    @Override
    public String image(Table table, String qualifier) {
        return images.get(table, unused -> imageTemplate(table, shape(table, Sql.HOLE)))
                .replace(Sql.HOLE, qualifier);
    }

    String uncheckedImage(Table table, String qualifier) {
        return uncheckedImages.get(table, unused -> imageTemplate(table, "0")).replace(Sql.HOLE, qualifier);
    }

    @Override
    public boolean hasShapeOf(Table table, ResultSet result, int first) throws SQLException {
        return hasShapeOf(table, result.getString(first));
    }

    boolean hasShapeOf(Table table, String image) {
        return image.startsWith("(" + table.definition().shape() + ",");
    }

    @Override
    public RowImage row(Table table, ResultSet result, int first) throws SQLException {
        return row(table, result.getString(first), table.lockForms().size());
    }

    /** Reads an image that was made with this many lock forms. */
    RowImage row(Table table, String image, int forms) throws StaleTableMetadataException {
        List<@Nullable ByteString> fields = RecordText.fields(image);
        if (fields.size() != 1 + forms + table.columns().size()) {
            throw new StaleTableMetadataException(table);
        }
        return new RowImage(fields.subList(1 + forms, fields.size()), fields.subList(1, 1 + forms));
    }

    @Override
    public @Nullable ByteString value(Column column, ResultSet result, int position) throws SQLException {
        return RecordText.fields(result.getString(position)).get(0);
    }

    @Override
    public Sql literal(Column column, ByteString value) {
        return Sql.of("CAST(? AS " + column.type() + ")", value.toStringUtf8());
    }

    @Override
    public Sql hasImage(Column column, Sql expression, ByteString image) {
        return selectItem(column, expression).add(" = ").add(selectItem(column, literal(column, image)));
    }

    /** Many values travel as one array for each column, since a statement may have only 65,535 parameters. */
    @Override
    public Sql matchesAny(
            Table table, String qualifier, List<Integer> columns, List<List<@Nullable ByteString>> tuples) {
        List<Sql> values = new ArrayList<>();
        List<Sql> arrays = new ArrayList<>();
        StringJoiner aliases = new StringJoiner(", ", ") tenon_keys(", ")");
        for (int i = 0; i < columns.size(); i++) {
            Column column = table.column(columns.get(i));
            // The values may be those of a parent whose column is wider.
            boolean integer = INTEGERS.contains(column.type());
            String cast = "CAST(" + Sql.HOLE + " AS " + (integer ? "pg_catalog.int8" : column.type()) + ")";
            List<@Nullable String> texts = new ArrayList<>(tuples.size());
            for (List<@Nullable ByteString> tuple : tuples) {
                texts.add(text(tuple.get(i), integer));
            }
            String only = texts.size() == 1 ? texts.get(0) : null;
            Sql single = only == null ? Sql.of("NULL") : Sql.of("?", only);
            values.add(Sql.fill(cast, tuples.size() == 1 ? single : Sql.of("tenon_" + i)));
            arrays.add(Sql.of("unnest(CAST(? AS text[]))", (Object) texts.toArray(new String[0])));
            aliases.add("tenon_" + i);
        }
        if (tuples.size() <= 1) {
            return RowConditions.matchesAny(table, qualifier, columns, tuples.isEmpty() ? List.of() : List.of(values));
        }
        Sql keys = Sql.of("SELECT ")
                .add(Sql.join(", ", values))
                .add(" FROM ROWS FROM (")
                .add(Sql.join(", ", arrays))
                .add(aliases.toString());
        // An array is looked up in index order, and needs no join to be planned. No array has arrays for elements.
        boolean asArray = columns.size() == 1
                && tuples.size() <= ImageReader.KEYS_PER_QUERY
                && !table.column(columns.get(0)).type().matches(".*\\.\"?_.*");
        return Sql.list(RowConditions.names(table, qualifier, columns))
                .add(Sql.fill(asArray ? " = ANY (ARRAY(" + Sql.HOLE + "))" : " IN (" + Sql.HOLE + ")", keys));
    }

    @Override
    public Sql asResidualFilter(Sql among, int keys) {
        return keys > MAX_CHECKED_KEYS ? among : Sql.of("(").add(among).add(" IS TRUE)");
    }

    @Override
    public String lockClause(String label, boolean removing) {
        return (removing ? " FOR UPDATE OF " : " FOR NO KEY UPDATE OF ") + quote(label);
    }

    @Override
    public int streamingFetchSize() {
        return 1000;
    }

    @Override
    public String namespaceProbe() {
        return "";
    }

    private static @Nullable String text(@Nullable ByteString value, boolean integer) {
        if (value == null || !integer) {
            return value == null ? null : value.toStringUtf8();
        }
        Matcher whole = WHOLE_NUMBER.matcher(value.toStringUtf8());
        return whole.matches() ? whole.group(1) : null;
    }

    private static String imageTemplate(Table table, String shape) {
        List<String> fields = new ArrayList<>(List.of(shape));
        fields.addAll(table.lockForms());
        fields.add(Sql.HOLE + ".*");
        String reads = table.columns().stream().map(Column::imageTemplate).collect(Collectors.joining());
        return OutputSettings.print(String.join(", ", fields), OutputSettings.fixedBy(reads));
    }
}
